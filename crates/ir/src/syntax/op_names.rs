//! Which kind of op a name in the input stands for, and what to say if none.

use super::PROPERTIES;
use super::parse_op::ParseFn;
use crate::{Attr, Diagnostic, Ir, Loc, OpKind, OpState, ParseOptions, Result, closest, registry};

/// Dialects that `mlir-opt` knows. Their ops need no flag there, so in generic form they need none here.
const UPSTREAM_DIALECTS: &str = "acc amdgpu amx arm_neon arm_sme arm_sve async dlti emitc gpu irdl llvm mpi nvgpu nvvm omp \
    pdl pdl_interp ptr quant rocdl shard smt sparse_tensor spirv tosa transform wasmssa x86vector xegpu xevm";
/// The dialects that admit, in generic form, ops that they do not declare.
const OPEN_DIALECTS: &str = "shape";

/// Dialects that have a tenbuf crate, which a program may not have linked.
const OWN_DIALECTS: &str = "affine arith async bufferization cf complex func index linalg math memref ml_program scf shape sparse_tensor tensor ub vector";

/// The op that is, or was, called `name`, and the parser of its old form if it had one.
pub(super) fn find(name: &str, loc: Loc) -> Result<Option<(OpKind, Option<ParseFn>)>> {
    if let Some(kind) = registry::find(name) {
        return Ok(Some((kind, None)));
    }
    match registry::old_name(name) {
        Some(old) if old.readable => Ok(registry::find(old.new).map(|kind| (kind, old.parse))),
        Some(old) => Err(Diagnostic::error(loc, format!("'{name}' is from an older MLIR; it is now '{}'", old.new))),
        None => Ok(None),
    }
}

/// The kind of an op that is given in generic form.
pub(crate) fn kind_of_name(ir: &Ir, options: &ParseOptions, name: &str, loc: Loc) -> Result<OpKind> {
    if let Some(kind) = ir.kind_named(name) {
        return Ok(kind);
    }
    if let Some((kind, _)) = find(name, loc)? {
        return Ok(kind);
    }
    let dialect = name.split('.').next().unwrap_or_default();
    if name.is_empty() {
        return Err(Diagnostic::error(loc, "empty operation name is invalid"));
    } else if listed(UPSTREAM_DIALECTS, dialect) || listed(OPEN_DIALECTS, dialect) {
    } else if registry::has_dialect(dialect) {
        let message = format!(
            "unregistered operation '{name}' found in dialect ('{dialect}') that does not allow unknown operations"
        );
        return Err(unknown_op(name, loc, message, false));
    } else if !options.allow_unregistered {
        let message = format!("operation '{name}' being parsed with an unregistered dialect");
        let cure = "if this is intended, pass --allow-unregistered-dialect, or describe the op with --op-models";
        return Err(unknown_op(name, loc, message, false).help(cure));
    }
    Ok(registry::unregistered(name))
}

/// Gives `state` the `properties` of a generic form.
pub fn add_properties(state: &mut OpState, properties: Attr) -> Result<()> {
    let kind = state.kind;
    if !kind.is_registered() {
        state.set_attr(PROPERTIES, properties);
        return Ok(());
    }
    let invalid =
        || Diagnostic::error(state.loc, format!("invalid properties for op {}: expected a dictionary", kind.name()));
    let entries = properties.as_dict().ok_or_else(invalid)?.entries();
    state.attrs.extend(entries.iter().copied().filter(|(name, _)| kind.is_inherent(name.as_str())));
    Ok(())
}

impl crate::Type {
    /// Whether this is the type of a tensor whose elements no memref can hold. Of MLIR's own dialects, only `ptr` has a
    /// type that one can. Any other dialect may, for all that is known here.
    pub fn has_unbufferizable_elements(self) -> bool {
        let element = self.element().as_dialect().filter(|_| self.is_tensor());
        let dialect = element.and_then(|it| it.name.as_str().split('.').next());
        dialect.is_some_and(|it| it != "ptr" && is_upstream(it))
    }
}

/// Whether `mlir-opt` knows `dialect`.
pub(crate) fn is_upstream(dialect: &str) -> bool {
    listed(UPSTREAM_DIALECTS, dialect) || listed(OWN_DIALECTS, dialect)
}

fn listed(list: &str, dialect: &str) -> bool {
    list.split_whitespace().any(|name| name == dialect)
}

pub(super) fn unknown_op(name: &str, loc: Loc, message: String, custom: bool) -> Diagnostic {
    let error = Diagnostic::error(loc, message);
    let dialect = name.split_once('.').map(|(dialect, _)| dialect);
    let names = || registry::ops().iter().map(|kind| kind.name());
    let suggestion = match dialect {
        None => names().find(|full| ["func.", "builtin."].iter().any(|prefix| full.strip_prefix(prefix) == Some(name))),
        Some(dialect) if listed(OWN_DIALECTS, dialect) && !registry::has_dialect(dialect) => {
            let package = dialect.replace('_', "-");
            return error.help(format!(
                "the {dialect} dialect is not linked: turn on tenbuf's `{package}` feature, or depend on \
                 tenbuf-dialect-{package} and write `use tenbuf_dialect_{dialect} as _;`"
            ));
        }
        Some(dialect) if listed(UPSTREAM_DIALECTS, dialect) => None,
        // Only a slip in the name of a dialect is worth a guess. `tm_tensor.scatter` is no `tensor.scatter`.
        Some(dialect) if !registry::has_dialect(dialect) => {
            closest(name, names()).filter(|near| strsim::damerau_levenshtein(name, near) == 1)
        }
        Some(_) => closest(name, names()),
    };
    match suggestion {
        Some(other) => error.help(format!("did you mean '{other}'?")),
        None if custom => error.help(
            "an op of another dialect must be lowered first, or written in generic form (--mlir-print-op-generic)",
        ),
        None => error,
    }
}
