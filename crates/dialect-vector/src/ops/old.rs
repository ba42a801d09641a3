//! Ops that earlier versions of MLIR had.

use tenbuf_dialect_arith::IndexCastUI;
use tenbuf_ir::decl::*;
use tenbuf_ir::inventory;

use super::syntax_error;

inventory::submit! { OldName::read_as("vector.splat", "vector.broadcast").with_parser(parse_splat) }
inventory::submit! { OldName::read_as("vector.extractelement", "vector.extract").with_parser(parse_extract_element) }
inventory::submit! { OldName::read_as("vector.insertelement", "vector.insert").with_parser(parse_insert_element) }
inventory::submit! { OldName::refused("vector.reshape", "vector.shape_cast") }
inventory::submit! { OldName::refused("vector.matrix_multiply", "llvm.intr.matrix.multiply") }
inventory::submit! { OldName::refused("vector.flat_transpose", "llvm.intr.matrix.transpose") }
inventory::submit! { OldName::refused("vector.warp_execute_on_lane_0", "gpu.warp_execute_on_lane_0") }

/// Marks, until the op is in its block, that its last operand is an integer where an `index` belongs.
const INTEGER_POSITION: &str = "vector.integer_position";

/// Reads `{attrs} : vector<..>`.
fn parse_vector_type(p: &mut OpParser, state: &mut OpState) -> Result<Type> {
    p.attr_dict(state)?;
    p.expect(":")?;
    Some(p.ty()?).filter(|ty| ty.is_vector()).ok_or_else(|| syntax_error(state, "requires vector type"))
}

fn parse_splat(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let (scalar, ty) = (p.operand()?, parse_vector_type(p, state)?);
    state.operands.push(p.resolve(scalar, ty.element())?);
    state.results.push(ty);
    Ok(())
}

/// Reads `%v[%i : i32] : vector<..>`, adds the two operands, and returns the type.
fn parse_element(p: &mut OpParser, state: &mut OpState, scalar: Option<Operand>) -> Result<Type> {
    let vector = p.operand()?;
    p.expect("[")?;
    let position = p.typed_operands()?;
    p.expect("]")?;
    let ty = parse_vector_type(p, state)?;
    if position.len() != ty.dims().len() || position.len() > 1 {
        return Err(syntax_error(state, "expected a position for a 1-D vector, or none for a 0-D vector"));
    }
    state.operands.extend(p.resolve_all(scalar.as_slice(), ty.element())?);
    state.operands.push(p.resolve(vector, ty)?);
    state.operands.extend_from_slice(&position);
    state.set_attr("static_position", Attr::i64_array(&vec![DYNAMIC; position.len()]));
    if position.iter().any(|index| index.ty(&p.ir).is_signless()) {
        state.set_attr(INTEGER_POSITION, Attr::unit());
    }
    Ok(ty)
}

fn parse_extract_element(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    parse_element(p, state, None).map(|ty| state.results.push(ty.element()))
}

fn parse_insert_element(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let scalar = p.operand()?;
    p.expect(",")?;
    parse_element(p, state, Some(scalar)).map(|ty| state.results.push(ty))
}

/// Converts the integer position that `vector.extractelement` and `vector.insertelement` allowed.
pub(super) fn convert_position(ir: &mut Ir, op: Op) -> Result<()> {
    if let Some(slot) = op.attr(ir, INTEGER_POSITION).and(op.slots(ir).next_back()) {
        ir.remove_attr(op, INTEGER_POSITION);
        let index = IndexCastUI::draft(slot.get(ir)).returning(Type::index()).value(&mut Builder::before(ir, op));
        ir.set_operand(slot, index);
    }
    Ok(())
}
