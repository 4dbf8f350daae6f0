//! Passes over a finished graph. Specialisation, inlining, redundancy elimination, hoisting and escape analysis all
//! happen earlier, while the graph is built; these tidy up after them.

mod bounds;
mod dead;
mod float_loads;
mod loops;
mod lower;
mod narrow;
mod phis;

use crate::ir::Graph;
use crate::options::{Options, Pass};

fn run(name: &str, pass: fn(&mut Graph), graph: &mut Graph, options: &Options) {
    pass(graph);
    if options.verify {
        graph.verify(name);
    }
}

/// Runs the passes that see Lua's level.
pub fn optimize(graph: &mut Graph, options: &Options) {
    run("building", |_| {}, graph, options);
    run("phis", phis::remove_trivial, graph, options);
    if options.runs(Pass::Bounds) {
        run("bounds", bounds::remove_implied, graph, options);
    }
    if options.runs(Pass::Dead) {
        run("dead", dead::remove_unused, graph, options);
        if options.runs(Pass::Narrow) && narrow::has_widening(graph) {
            run("narrow", narrow::skip_widening, graph, options);
            run("dead", dead::remove_unused, graph, options);
        }
        run("float loads", float_loads::load_directly, graph, options);
    }
    if options.runs(Pass::Ranges) && graph.blocks.iter().any(|block| block.hoisting.bounds || block.hoisting.poll) {
        run("ranges", loops::hoist_checks, graph, options);
        if options.runs(Pass::Vectors) {
            run("vectors", loops::vectorize, graph, options);
        }
        if options.runs(Pass::Bounds) {
            run("bounds", bounds::remove_implied, graph, options);
        }
        run("dead", dead::remove_unused, graph, options);
    }
}

/// Leaves only what a back end knows.
pub fn lower(graph: &mut Graph, options: &Options) {
    run("lowering", lower::lower, graph, options);
}
