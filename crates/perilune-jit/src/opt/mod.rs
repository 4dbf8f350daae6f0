//! Passes over a finished graph. Specialisation, inlining, redundancy elimination, hoisting and escape analysis all
//! happen earlier, while the graph is built; these tidy up after them.

mod dead;
mod float_loads;
mod phis;

use crate::ir::Graph;
use crate::options::{Options, Pass};

pub fn optimize(graph: &mut Graph, options: &Options) {
    let mut run = |name, pass: fn(&mut Graph)| {
        pass(graph);
        if options.verify {
            graph.verify(name);
        }
    };
    run("building", |_| {});
    run("phis", phis::remove_trivial);
    if options.runs(Pass::Dead) {
        run("dead", dead::remove_unused);
        run("float loads", float_loads::load_directly);
    }
}
