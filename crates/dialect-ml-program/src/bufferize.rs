//! How a global that holds a tensor becomes a `memref.global`.
//!
//! **Upstream:** a load is always the global's own buffer, so a later store changes a tensor that was loaded before.
//! Here such a load is copied.

use hashbrown::HashSet;
use tenbuf_dialect_memref as memref;
use tenbuf_ir::bufferize::*;
use tenbuf_ir::{Attr, Diagnostic, Dict, Ident, OpView, ensure};

use crate::stores::Stores;
use crate::{Global, GlobalLoad, GlobalLoadConst, GlobalStore, is_extern};

const GIVE_VALUE: &str = "give it `dense<..>` elements of its own type, or `#ml_program.extern<..>`";

struct GlobalModel;
register_model!(Bufferizable: GlobalModel => Global);

impl Bufferizable for GlobalModel {
    fn declares_tensor(&self, op: Op, ir: &Ir) -> bool {
        Global(op).r#type(ir).is_tensor()
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        let global = Global(op);
        let value = global
            .value(rw)
            .ok_or_else(|| Diagnostic::error(op.loc(rw), "global op must have a value").help(GIVE_VALUE))?;
        let (tensor, ty) = (global.r#type(rw), buffer_type(rw, op, global.r#type(rw))?);
        let fits = is_extern(value) || (value.is_elements() && value.ty() == Some(tensor));
        ensure!(rw, op, fits, help: GIVE_VALUE, "needs an initial value of type '{tensor}' to be bufferized");
        let attrs = [
            ("sym_name", op.attr(rw, "sym_name")),
            ("sym_visibility", op.attr(rw, "sym_visibility")),
            ("type", Some(Attr::of_type(ty))),
            ("initial_value", (!is_extern(value)).then_some(value)),
            ("constant", global.is_mutable(rw).is_none().then(Attr::unit)),
        ];
        // The op is changed where it stands, so that the symbol table goes on finding it.
        rw.set_kind(op, memref::Global::kind());
        rw.set_attrs(op, Dict::new(attrs.into_iter().filter_map(|(name, attr)| Some((name.into(), attr?)))));
        Ok(())
    }
}

/// The symbols that some op other than a load names. Only such a global can be stored to.
struct Exposed(HashSet<Ident>);

impl Exposed {
    fn find(ir: &Ir) -> Self {
        let (mut names, mut seen) = (HashSet::new(), HashSet::new());
        let others = ir.root().walk(ir).filter(|op| !op.is::<GlobalLoad>(ir) && !op.is::<GlobalLoadConst>(ir));
        let mut pending: Vec<Attr> =
            others.map(|op| Attr::dict(op.attrs(ir))).filter(|&attrs| seen.insert(attrs)).collect();
        while let Some(attr) = pending.pop() {
            names.extend(attr.as_symbol_path().into_iter().flatten().copied());
            pending.extend(attr.as_array().into_iter().flatten());
            pending.extend(attr.as_dict().into_iter().flat_map(|dict| dict.entries()).map(|&(_, inner)| inner));
        }
        Exposed(names)
    }
}

struct LoadModel;
register_model!(Bufferizable: LoadModel => GlobalLoad, GlobalLoadConst);

impl Bufferizable for LoadModel {
    fn is_writable(&self, _: Value, _: &dyn Analysis) -> bool {
        false
    }

    fn buffer_type(&self, value: Value, cx: &dyn BufferTypes) -> Result<Option<Type>> {
        Ok(Some(identity_buffer_type(value.ty(cx.ir()), None)))
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        let tensor = op.result(rw, 0);
        let exposed = rw.state(Exposed::find);
        let (mut buffer, global) = buffer_of_global(rw, op, tensor)?;
        let mutable = match global.cast::<Global>(rw) {
            Some(global) => global.is_mutable(rw).is_some(),
            None => global.attr(rw, "constant").is_none(),
        };
        // Nothing outside the module can store to a private global.
        let is_private = global.attr(rw, "sym_visibility").and_then(Attr::as_str) == Some("private");
        let may_change = !is_private || global.symbol_name(rw).is_none_or(|name| exposed.0.contains(&name));
        if mutable && may_change && rw.state(Stores::find).may_outlive_one(rw, op) {
            buffer = rw.duplicate(buffer)?;
        }
        rw.replace_with_buffers(op, &[buffer]);
        Ok(())
    }
}

struct StoreModel;
register_model!(Bufferizable: StoreModel => GlobalStore);

impl Bufferizable for StoreModel {
    fn access(&self, _: Use, _: &dyn Analysis) -> Access {
        Access::Read
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        let tensor = GlobalStore(op).value(rw);
        let (target, _) = buffer_of_global(rw, op, tensor)?;
        let source = rw.buffer_of(tensor)?;
        rw.copy(source, target)?;
        rw.erase(op);
        Ok(())
    }
}

fn buffer_type(ir: &Ir, op: Op, tensor: Type) -> Result<Type> {
    ensure!(
        ir,
        op,
        tensor.has_static_shape(),
        help: "declare the global with a static shape, or pass the tensor as an argument",
        "cannot be bufferized: a global buffer needs a static shape, not '{tensor}'"
    );
    Ok(identity_buffer_type(tensor, None))
}

/// The buffer of the global that `op` loads `tensor` from or stores it to, and that global.
fn buffer_of_global(rw: &mut BufferRewriter, op: Op, tensor: Value) -> Result<(Value, Op)> {
    let ty = buffer_type(rw, op, tensor.ty(rw))?;
    let found =
        op.attr(rw, "global").and_then(Attr::as_symbol).and_then(|it| Some((it, rw.symbols().find(rw, op, it)?)));
    let (name, global) = found.ok_or_else(|| {
        op.error(rw, "cannot be bufferized: its global is in another module").help("move the global into this module")
    })?;
    Ok((memref::get_global(rw, name.as_str(), ty), global))
}
