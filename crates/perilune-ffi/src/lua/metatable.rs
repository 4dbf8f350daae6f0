//! The metatable of each type, metatypes, and finalizers.
//!
//! A type's metatable starts as a copy of one template, whose natives apply C's rules and then ask the metatype. C has
//! no operators for a struct, so there the metatype's functions take the natives' places, and are called directly.

use super::cdata::check_type_id;
use super::{Cdata, Fault, Ffi, Result, call, display, exchange, index, operators, rules};
use crate::types::{Kind, TypeId};
use foldhash::HashMap;
use perilune_intrinsics::c_data::{Names, provide_rules};
use perilune_vm::{Event, NativeInfo, Table, Value, Vm};

#[derive(Default)]
pub struct Metatypes {
    by_owner: HashMap<Kind, Table>,
    /// The types with a metatable that a later metatype would have to change.
    waiting: HashMap<Kind, Vec<TypeId>>,
    template: Option<Table>,
    /// The type that each metatable serves, and whether it serves its ctype.
    pub served: HashMap<Table, (TypeId, bool)>,
    pub names: Option<Names>,
}

const METATYPE_FIELD: &str = "__metatype";

static FUNCTIONS: [(&str, NativeInfo); 4] = [
    ("__tostring", NativeInfo::new(display::to_string)),
    ("__pairs", NativeInfo::new(|vm| iterate(vm, "__pairs"))),
    ("__ipairs", NativeInfo::new(|vm| iterate(vm, "__ipairs"))),
    ("__gc", NativeInfo::new(finalize)),
];

impl Ffi<'_> {
    /// The type whose metatype serves `ty`.
    #[inline]
    pub(super) fn metatype_owner(&self, ty: TypeId) -> TypeId {
        let ty = self.types.referent(ty);
        if let Kind::Pointer { target, .. } = self.types.kind(ty) { target } else { ty }
    }

    #[inline]
    pub(super) fn metatype(&self, ty: TypeId) -> Option<Table> {
        match self.types.kind(self.metatype_owner(ty)) {
            Kind::Function(_) => self.callbacks.metatype,
            owner => self.metatypes.by_owner.get(&owner).copied(),
        }
    }

    #[inline]
    pub(super) fn metamethod(&self, ty: TypeId, event: Event) -> Option<Value> {
        Some(self.vm.metamethod_in(self.metatype(ty)?, event)).filter(|method| !method.is_nil())
    }

    pub(super) fn set_metatype(&mut self, ty: TypeId, metatype: Table) -> Result<()> {
        let owner = self.types.kind(self.types.referent(ty));
        if !matches!(owner, Kind::Record(_) | Kind::Complex { .. } | Kind::Vector { .. }) {
            return Err(Fault::Argument(1, "invalid C type".into()));
        }
        if self.metatypes.by_owner.contains_key(&owner) {
            return Err(Fault::new("cannot change a protected metatable"));
        }
        self.vm.make_permanent(metatype);
        self.metatypes.by_owner.insert(owner, metatype);
        self.metatypes.waiting.remove(&owner).into_iter().flatten().try_for_each(|ty| self.apply_metatype(ty))
    }

    fn apply_metatype(&mut self, ty: TypeId) -> Result<()> {
        let metatable = self.instance_metatable(ty)?;
        self.vm.raw_set_field(metatable, METATYPE_FIELD, self.metatype(ty))?;
        let is_record = matches!(self.types.kind(self.types.referent(ty)), Kind::Record(_));
        let direct = operators::OPERATORS.iter().map(|&(event, _)| event).chain([Event::Call]).filter(|_| is_record);
        for event in direct.chain([Event::Close]) {
            if let Some(method) = self.metamethod(ty, event) {
                self.vm.raw_set(metatable, self.vm.event_name(event), method)?;
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn instance_metatable(&mut self, ty: TypeId) -> Result<Table> {
        self.objects_of(ty).metatable.map_or_else(|| self.new_instance_metatable(ty), Ok)
    }

    #[cold]
    fn new_instance_metatable(&mut self, ty: TypeId) -> Result<Table> {
        let metatable = self.new_metatable(ty, false)?;
        self.objects_of(ty).metatable = Some(metatable);
        let owner = self.types.kind(self.metatype_owner(ty));
        match self.metatype(ty) {
            Some(_) => self.apply_metatype(ty)?,
            None => self.metatypes.waiting.entry(owner).or_default().push(ty),
        }
        Ok(metatable)
    }

    pub(super) fn ctype_metatable(&mut self, ty: TypeId) -> Result<Table> {
        self.new_metatable(ty, true)
    }

    fn new_metatable(&mut self, ty: TypeId, for_ctype: bool) -> Result<Table> {
        check_type_id(ty)?;
        let template = self.metatypes.template.map_or_else(|| self.new_template(), Ok)?;
        let metatable = self.vm.clone_table(template)?;
        self.metatypes.served.insert(metatable, (ty, for_ctype));
        Ok(self.vm.make_permanent(metatable))
    }

    /// The first cdata is about to be made.
    fn new_template(&mut self) -> Result<Table> {
        self.metatypes.names = Some(Names {
            c_data: self.vm.permanent_string("cdata")?,
            metatype: self.vm.permanent_string(METATYPE_FIELD)?,
            constructor: self.vm.permanent_string("__new")?,
        });
        self.has_integer_subtype = self.vm.dialect().has_integer_subtype;
        provide_rules(self.vm, rules::find);
        self.vm.enable_c_data(exchange::to_number);
        let template = self.vm.new_table()?;
        let accessors =
            [(Event::Index, &index::INDEX), (Event::NewIndex, &index::NEW_INDEX), (Event::Call, &call::CALL)];
        for (event, info) in
            accessors.into_iter().chain(operators::OPERATORS.iter().map(|(event, info)| (*event, info)))
        {
            let native = self.vm.new_native(info, &[])?;
            self.vm.raw_set_field(template, event.name(), native)?;
        }
        self.vm.set_functions(template, &FUNCTIONS)?;
        let name = self.vm.new_string(b"ffi")?;
        self.vm.raw_set_field(template, "__metatable", name)?;
        self.metatypes.template = Some(self.vm.make_permanent(template));
        Ok(template)
    }

    pub(super) fn has_finalizer(&self, ty: TypeId) -> bool {
        matches!(self.types.kind(ty), Kind::Record(_)) && self.metamethod(ty, Event::Gc).is_some()
    }

    /// Has a new struct finalized, if its metatype asks for that.
    #[inline]
    pub(super) fn adopt_finalizer(&mut self, cdata: Cdata) {
        if self.has_finalizer(cdata.ty()) {
            self.await_finalization(cdata);
        }
    }

    /// Every metatable has a `__gc`, but the collector hears of it only when a metatable is set.
    fn await_finalization(&mut self, cdata: Cdata) {
        self.vm.set_metatable(cdata.into(), cdata.0.metatable());
    }

    /// `ffi.gc`. False stands for a finalizer that was removed, so that the metatype's does not run either.
    pub(super) fn set_finalizer(&mut self, cdata: Cdata, finalizer: Value) -> Result<()> {
        let finalizers = self.finalizers.map_or_else(|| self.new_finalizer_table(), Ok)?;
        self.vm.raw_set(finalizers, cdata, if finalizer.is_nil() { Value::FALSE } else { finalizer })?;
        if !finalizer.is_nil() {
            self.await_finalization(cdata);
        }
        Ok(())
    }

    fn new_finalizer_table(&mut self) -> Result<Table> {
        let (finalizers, weak, keys) = (self.permanent_table()?, self.vm.new_table()?, self.vm.new_string(b"k")?);
        self.vm.raw_set_field(weak, "__mode", keys)?;
        self.vm.set_metatable(finalizers.into(), Some(weak));
        Ok(*self.finalizers.insert(finalizers))
    }

    pub(super) fn cdata_argument(&mut self, position: usize) -> Result<Cdata> {
        Cdata::from_value(self.vm.argument(position)).ok_or_else(|| self.vm.type_error(position, "cdata").into())
    }
}

fn finalize(vm: &mut Vm) -> perilune_vm::Result<usize> {
    let finalizer = Ffi::run(vm, |ffi| {
        let cdata = ffi.cdata_argument(1)?;
        let Some(finalizers) = ffi.finalizers.filter(|finalizers| !finalizers.get(cdata).is_nil()) else {
            return Ok(ffi.metamethod(cdata.ty(), Event::Gc));
        };
        let own = finalizers.get(cdata);
        ffi.vm.raw_set(finalizers, cdata, Value::NIL)?;
        Ok(own.is_truthy().then_some(own))
    })?;
    finalizer.map_or(Ok(0), |finalizer| vm.pass_call_to(finalizer))
}

fn iterate(vm: &mut Vm, event: &str) -> perilune_vm::Result<usize> {
    let handler = Ffi::run(vm, |ffi| {
        let ty = ffi.cdata_argument(1)?.ty();
        let handler = ffi.metatype(ty).map(|metatype| ffi.vm.raw_get_field(metatype, event)).transpose()?;
        let missing =
            || Fault::new(format!("'{}' has no '{event}' metamethod", ffi.types.name(ffi.metatype_owner(ty))));
        handler.filter(|handler| !handler.is_nil()).ok_or_else(missing)
    })?;
    vm.pass_call_to(handler)
}
