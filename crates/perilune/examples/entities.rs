//! Game entities as userdata, with behaviours in Lua and a world that is lent for each frame.

use perilune::{AnyUserData, Function, Lua, MetaMethod, Result, Tracer, UserData, UserDataFields, UserDataMethods};
use perilune::{UserDataRef, Variadic};

const LEVEL: &str = r#"
local rabbit, fox = spawn("rabbit", 10), spawn("fox", 0)

function rabbit:on_frame()
  self:move(1)
end

function fox:on_frame(world)
  self:move(math.min(3, self:distance_to(rabbit)))
  if self.position == rabbit.position then
    world:announce(tostring(self) .. " caught " .. rabbit.name)
    rabbit.on_frame, self.on_frame = nil, nil
  end
end

return rabbit, fox
"#;

struct Entity {
    name: String,
    position: f64,
    on_frame: Option<Function>,
}

impl UserData for Entity {
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        fields.add_field_method_get("name", |_, this| Ok(this.name.clone()));
        fields.add_field_method_get("position", |_, this| Ok(this.position));
        fields.add_field_method_set("on_frame", |_, this, behaviour| {
            this.on_frame = behaviour;
            Ok(())
        });
    }

    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_method_mut("move", |_, this, step: f64| {
            this.position += step;
            Ok(())
        });
        methods.add_method("distance_to", |_, this, other: UserDataRef<Entity>| Ok(other.position - this.position));
        methods.add_meta_method(MetaMethod::ToString, |_, this, ()| Ok(format!("{} at {}", this.name, this.position)));
    }

    /// A behaviour may refer to its own entity. This lets the collector free such a cycle.
    fn trace(&self, tracer: &mut Tracer) {
        tracer.visit(&self.on_frame);
    }
}

#[derive(Default)]
struct World {
    frame: u32,
    news: Vec<String>,
}

impl UserData for World {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_method_mut("announce", |_, this, text: String| {
            this.news.push(format!("frame {}: {text}", this.frame));
            Ok(())
        });
    }
}

fn main() -> Result<()> {
    let lua = Lua::sandboxed();
    let spawn = lua.create_function(|_, (name, position)| Ok(Entity { name, position, on_frame: None }))?;
    lua.globals().set("spawn", spawn)?;
    let entities: Variadic<AnyUserData> = lua.load(LEVEL).set_name("=level").call(())?;

    let mut world = World::default();
    for frame in 1..=10 {
        world.frame = frame;
        lua.scope(|scope| {
            let world = scope.create_userdata_ref_mut(&mut world)?;
            for entity in entities.iter() {
                // The borrow ends before the call, since the behaviour will use the entity too.
                let behaviour = entity.borrow::<Entity>()?.on_frame.clone();
                behaviour.map_or(Ok(()), |behaviour| behaviour.call((entity, &world)))?;
            }
            Ok(())
        })?;
    }
    world.news.iter().for_each(|line| println!("{line}"));
    Ok(())
}
