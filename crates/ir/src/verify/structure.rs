//! Whether an op has the parts that its declaration gives it.

use crate::decl::{Arity, Field, FieldRef, Trait};
use crate::registry::Grouping;
use crate::{Block, Diagnostic, Ir, Op, Result, Type, Value, ensure};

pub(super) fn verify(ir: &Ir, ops: &[Op]) -> Result<()> {
    let mut last_of_kind = vec![None; crate::registry::ops().len()];
    for &op in ops {
        let (def, info) = (op.kind(ir).def(), op.kind(ir).info());
        if op.kind(ir).is_registered() {
            // Most ops have the types and attributes of the last one of their kind, and those have passed.
            let last = info.index.and_then(|index| last_of_kind[index].replace(op));
            if !last.is_some_and(|last| are_alike(ir, op, last)) {
                declared_parts(ir, op)?;
            }
            def.traits.iter().try_for_each(|&declared| check_trait(ir, op, declared))?;
        }
        control_flow(ir, op)?;
    }
    Ok(())
}

/// Whether two ops of one kind agree in all that [`declared_parts`] looks at.
fn are_alike(ir: &Ir, a: Op, b: Op) -> bool {
    let outline = |op: Op| (op.attrs(ir), op.regions(ir).len(), op.successors(ir).len());
    outline(a) == outline(b) && a.operand_types(ir).eq(b.operand_types(ir)) && a.result_types(ir).eq(b.result_types(ir))
}

impl Op {
    /// Whether the op has the operands, results, regions and attributes that it is declared with, so that their
    /// accessors can be used before it is verified.
    pub fn has_declared_parts(self, ir: &Ir) -> bool {
        declared_parts(ir, self).is_ok()
    }
}

fn declared_parts(ir: &Ir, op: Op) -> Result<()> {
    let (def, info) = (op.kind(ir).def(), op.kind(ir).info());
    counts(ir, op, "operand", def.operands, &info.operands, op.operands(ir).len(), Grouping::OPERAND_SIZES)?;
    counts(ir, op, "result", def.results, &info.results, op.results(ir).len(), Grouping::RESULT_SIZES)?;
    parts(ir, op, "region", def.regions, op.regions(ir).len())?;
    parts(ir, op, "successor", def.successors, op.successors(ir).len())?;
    attrs(ir, op)?;
    types(ir, op)?;
    if op.has(ir, Trait::Elementwise) { elementwise(ir, op) } else { Ok(()) }
}

fn control_flow(ir: &Ir, op: Op) -> Result<()> {
    if !op.successors(ir).is_empty() {
        ensure!(ir, op, op.next(ir).is_none(), "operation with block successors must terminate its parent block");
    }
    for successor in op.successors(ir) {
        ensure!(ir, op, successor.region(ir) == op.parent_region(ir), "reference to block defined in another region");
        ensure!(ir, op, !successor.is_entry(ir), "entry block of region may not have predecessors");
    }
    op.regions(ir).iter().flat_map(|region| region.blocks(ir)).try_for_each(|block| terminator(ir, op, block))
}

fn counts(ir: &Ir, op: Op, what: &str, fields: &[Field], grouping: &Grouping, count: usize, attr: &str) -> Result<()> {
    match grouping {
        Grouping::Fixed => {
            ensure!(ir, op, count == fields.len(), "expected {} {what}s, but found {count}", fields.len());
        }
        Grouping::OneVariadic { .. } | Grouping::Shared { .. } => {
            let variadic: Vec<&Field> = fields.iter().filter(|field| field.arity != Arity::One).collect();
            let least = fields.len() - variadic.len();
            ensure!(ir, op, count >= least, "expected {least} or more {what}s, but found {count}");
            ensure!(
                ir,
                op,
                (count - least).is_multiple_of(variadic.len()),
                "expected variadic {what} groups of one size"
            );
            let optional = variadic.iter().any(|field| field.arity == Arity::Optional);
            ensure!(
                ir,
                op,
                !optional || count <= fields.len(),
                "expected at most {} {what}s, but found {count}",
                fields.len()
            );
        }
        Grouping::Sized => {
            let sizes = op.attr(ir, attr).and_then(|sizes| sizes.as_i32_array()).unwrap_or_default();
            ensure!(
                ir,
                op,
                sizes.len() == fields.len(),
                "requires dense i32 array attribute '{attr}' of {} elements",
                fields.len()
            );
            for (field, &size) in fields.iter().zip(sizes) {
                let fits =
                    size == 1 || (size == 0 && field.arity != Arity::One) || (size > 1 && field.arity == Arity::Many);
                ensure!(ir, op, fits, "{what} group `{}` cannot have {size} elements", field.name);
            }
            let total: usize = sizes.iter().map(|&size| size as usize).sum();
            ensure!(
                ir,
                op,
                total == count,
                "{what} count ({count}) does not match with the total size ({total}) specified in attribute '{attr}'"
            );
        }
    }
    Ok(())
}

fn parts(ir: &Ir, op: Op, what: &str, fields: &[Field], count: usize) -> Result<()> {
    let fixed = fields.iter().filter(|field| field.arity == Arity::One).count();
    ensure!(
        ir,
        op,
        count == fixed || (count > fixed && fixed < fields.len()),
        "requires {fixed} {what}s, but found {count}"
    );
    Ok(())
}

fn attrs(ir: &Ir, op: Op) -> Result<()> {
    let (kind, attrs) = (op.kind(ir), op.attrs(ir));
    for (field, name) in kind.def().attrs.iter().zip(&kind.info().attr_names) {
        let attr = attrs.entries().iter().find(|(key, _)| key == name).map(|&(_, attr)| attr);
        ensure!(
            ir,
            op,
            attr.is_some() || !(field.required || field.default.is_some()),
            "requires attribute '{}'",
            field.name
        );
        let fits = attr.is_none_or(field.spec.accepts);
        ensure!(ir, op, fits, "attribute '{}' failed to satisfy constraint: {}", field.name, field.spec.description);
    }
    Ok(())
}

fn types(ir: &Ir, op: Op) -> Result<()> {
    let (def, sources) = (op.kind(ir).def(), &op.kind(ir).info().type_sources);
    let field_values = |index: usize| -> (usize, &[Value]) {
        let (all, range) = match index.checked_sub(def.operands.len()) {
            None => (op.operands(ir), op.operand_group(ir, index)),
            Some(index) => (op.results(ir), op.result_group(ir, index)),
        };
        (range.start, &all[range])
    };
    for (index, field) in def.operands.iter().chain(def.results).enumerate() {
        let source: Option<Type> = sources[index].and_then(|source| match source {
            FieldRef::Value(source) => Some(field_values(source).1.first()?.ty(ir)),
            FieldRef::Attr(source) => op.attr(ir, def.attrs[source].name)?.ty(),
        });
        let (start, values) = field_values(index);
        for (offset, value) in values.iter().enumerate() {
            field.rule.check(value.ty(ir), source).map_err(|wanted| {
                let what = if index < def.operands.len() { "operand" } else { "result" };
                op.error(ir, format!("{what} #{} must be {wanted}, but got '{}'", start + offset, value.ty(ir)))
            })?;
        }
    }
    Ok(())
}

fn check_trait(ir: &Ir, op: Op, declared: Trait) -> Result<()> {
    match declared {
        Trait::Terminator | Trait::ReturnLike => {
            ensure!(ir, op, op.next(ir).is_none(), "must be the last operation in the parent block");
        }
        Trait::Parent(names) => {
            let fits = op.parent(ir).is_some_and(|parent| names.contains(&parent.name(ir)));
            ensure!(
                ir,
                op,
                fits,
                "expects parent op {}'{}'",
                if names.len() > 1 { "to be one of " } else { "" },
                names.join(", ")
            );
        }
        Trait::SingleBlock | Trait::ImplicitTerminator(_) => {
            for (index, region) in op.regions(ir).iter().enumerate().filter(|(_, region)| !region.is_empty(ir)) {
                let block = region
                    .only_block(ir)
                    .ok_or_else(|| op.error(ir, format!("expects region #{index} to have 0 or 1 blocks")))?;
                if let Trait::ImplicitTerminator(name) = declared {
                    let last = block.last(ir).map_or("nothing", |last| last.name(ir));
                    ensure!(ir, op, last == name, "expects regions to end with '{name}', found '{last}'");
                }
            }
        }
        Trait::Function => crate::interfaces::Function(op).verify(ir)?,
        _ => {}
    }
    Ok(())
}

fn elementwise(ir: &Ir, op: Op) -> Result<()> {
    let mappable = |ty: &Type| ty.is_tensor() || ty.is_vector();
    let Some(first) = op.operand_types(ir).find(mappable) else {
        ensure!(
            ir,
            op,
            !op.result_types(ir).any(|ty| mappable(&ty)),
            "if a result is non-scalar, then at least one operand must be non-scalar"
        );
        return Ok(());
    };
    ensure!(
        ir,
        op,
        op.result_types(ir).all(|ty| mappable(&ty)),
        "if an operand is non-scalar, then all results must be non-scalar"
    );
    let alike = |ty: Type| ty.is_vector() == first.is_vector() && ty.is_shape_compatible(first);
    let all_alike = op.operand_types(ir).chain(op.result_types(ir)).filter(mappable).all(alike);
    ensure!(ir, op, all_alike, "all non-scalar operands/results must have the same shape and base type");
    Ok(())
}

fn terminator(ir: &Ir, parent: Op, block: Block) -> Result<()> {
    let alone = block.is_entry(ir) && block.next(ir).is_none();
    if alone && (parent.has(ir, Trait::NoTerminator) || !parent.kind(ir).is_registered()) {
        return Ok(());
    }
    match block.last(ir) {
        None => Err(Diagnostic::error(parent.loc(ir), "empty block: expect at least a terminator")),
        Some(last) if last.has(ir, Trait::Terminator) || !last.kind(ir).is_registered() => Ok(()),
        Some(last) => {
            Err(Diagnostic::error(last.loc(ir), format!("block with no terminator, has '{}'", last.name(ir))))
        }
    }
}
