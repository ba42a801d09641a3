//! What each op computes. `vscale` is 1, so a scalable vector has the sizes that its type shows.

mod memory;
mod reduce;
mod values;

use tenbuf_interp::format_scalar;
use tenbuf_interp::prelude::*;

use crate::{ConstantMask, Mask, Print, Punctuation};

semantics! {
    Run {
        "vector.constant_mask" => |m, op| mask_below(m, op, ConstantMask(op).mask_dim_sizes(m.ir)),
        "vector.create_mask" => |m, op| mask_below(m, op, &m.ints(op.operands(m.ir))?),
        "vector.mask" => masked,
        "vector.print" => print,
    }
}

fn result_sizes(m: &Machine, op: Op) -> &'static [i64] {
    op.result(m.ir, 0).ty(m.ir).dims()
}

/// Sets the op's result, which is a number if its type says so.
fn finish(m: &mut Machine, op: Op, vector: Tensor) -> Result {
    match op.result(m.ir, 0).ty(m.ir) {
        ty if ty.is_vector() => m.finish(m.reshape(vector, ty.dims())?),
        _ => m.finish(vector.elements()[0]),
    }
}

/// The lanes on which an op runs.
struct Lanes(Vec<Tensor>);

impl Lanes {
    /// Those that the op's `own` mask, and a `vector.mask` around it, leave on.
    fn of(m: &Machine, op: Op, own: Option<Value>) -> Result<Self> {
        let outer = op.parent(m.ir).and_then(|parent| parent.cast::<Mask>(m.ir)).map(|parent| parent.mask(m.ir));
        own.into_iter().chain(outer).map(|mask| m.tensor(mask)).collect::<Result<_>>().map(Lanes)
    }

    fn has(&self, m: &Machine, lane: &[i64]) -> Result<bool> {
        self.0.iter().try_fold(true, |is_on, mask| {
            let bit = if mask.elements().len() == 1 { Some(mask.elements()[0]) } else { mask.get(lane) };
            Ok(is_on && m.defined(bit.ok_or_else(|| m.out_of_bounds(lane, mask.sizes()))?, "a mask")?.int() != 0)
        })
    }
}

fn mask_below(m: &mut Machine, op: Op, bounds: &[i64]) -> Result {
    let is_below = |lane: &[i64]| bounds.iter().enumerate().all(|(dim, bound)| lane.get(dim).unwrap_or(&0) < bound);
    let mask = m.generate(result_sizes(m, op), |_, lane| Ok(Scalar::bool(is_below(lane))))?;
    m.finish(mask)
}

/// The op inside finds the mask by itself.
fn masked(m: &mut Machine, op: Op) -> Result {
    let mut results = m.run_region(op.region(m.ir, 0), [])?;
    if let (Some(passthru), [Datum::Tensor(result)]) = (Mask(op).passthru(m.ir), &mut results[..]) {
        let (lanes, passthru) = (Lanes(vec![m.tensor(Mask(op).mask(m.ir))?]), m.tensor(passthru)?);
        for (position, lane) in shape::points(passthru.sizes()).enumerate() {
            if !lanes.has(m, &lane)? {
                result.elements_mut()[position] = passthru.elements()[position];
            }
        }
    }
    m.finish_all(results)
}

fn print(m: &mut Machine, op: Op) -> Result {
    let (ir, view) = (m.ir, Print(op));
    if let Some(text) = view.stringLiteral(ir) {
        return m.print_text(&String::from_utf8_lossy(text));
    }
    if let Some(source) = view.source(ir) {
        let (values, ty) = (m.tensor(source)?, source.ty(ir));
        m.print_values(&values, ty.element(), || {
            let mut items: Vec<_> = values.elements().iter().map(|&it| format_scalar(it, ty.element())).collect();
            for &size in if ty.rank() == Some(0) { &[1] } else { ty.dims() }.iter().rev() {
                items = items.chunks(size as usize).map(|row| format!("( {} )", row.join(", "))).collect();
            }
            items.concat()
        })?;
    }
    m.print_text(match view.punctuation(ir) {
        Punctuation::None => "",
        Punctuation::NewLine => "\n",
        Punctuation::Comma => ", ",
        Punctuation::Open => "( ",
        Punctuation::Close => " )",
    })
}
