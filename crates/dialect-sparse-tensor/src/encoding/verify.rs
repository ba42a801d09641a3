//! Which encodings make sense, alone and on a tensor.

use tenbuf_ir::{AffineExpr, AffineOp, Attr, Type};

use super::{Encoding, Format};

fn require(condition: bool, fault: &str) -> Result<(), String> {
    if condition { Ok(()) } else { Err(fault.into()) }
}

/// The dimension and the constant of `dimension op constant`.
fn blocked(expr: AffineExpr, op: AffineOp) -> Option<(usize, i64)> {
    let (dim, size) = expr.as_binary(op)?;
    Some((dim.as_dim()?, size.as_constant().filter(|&size| size > 0)?))
}

fn is_zero(value: Attr) -> bool {
    match value.as_dialect() {
        Some(complex) => complex.params.iter().all(|&part| is_zero(part)),
        None => value.as_int() == Some(0) || value.as_float() == Some(0.0),
    }
}

impl Encoding {
    pub(super) fn verify(&self) -> Result<(), String> {
        let (levels, map) = (&self.levels, self.dim_to_level);
        let Some((last, outer)) = levels.split_last() else {
            return Err("expected a non-empty array for lvlTypes".into());
        };
        let starts_well = levels[0].format != Format::Singleton;
        let no_parent = "expected compressed or loose_compressed level before singleton level";
        require(starts_well, no_parent)?;
        for (above, level) in outer.iter().zip(&levels[1..]) {
            match (above.format, level.format) {
                (Format::Singleton, Format::Singleton) => require(
                    above.soa == level.soa,
                    "expected all singleton lvlTypes stored in the same memory layout (SoA vs AoS).",
                )?,
                (above, Format::Singleton) => require(above.has_positions(), no_parent)?,
                (above, Format::Batch) => require(above == Format::Batch, "Batch lvlType can only be leading levels.")?,
                (above, _) => require(above != Format::Structured, "expected n_out_of_m to be the last level type")?,
            }
        }
        let soa_fits = levels.iter().all(|level| !level.soa || level.format == Format::Singleton);
        require(soa_fits, "SoA is only applicable to singleton lvlTypes.")?;
        if last.format == Format::Structured {
            let all_dense = outer.iter().all(|level| level.format == Format::Dense);
            require(all_dense, "expected all dense lvlTypes before a n_out_of_m level")?;
            let sizes = self.block_sizes().unwrap_or_default();
            require(
                map.dims() == levels.len() || sizes == [last.structure[1]],
                "expected 1xm block structure for n_out_of_m level",
            )?;
        }
        require(map.dims() <= levels.len(), "unexpected dimToLvl mapping to fewer levels than dimensions")?;
        let invertible = map.symbols() > 0 || map.is_permutation() || self.block_sizes().is_some();
        require(invertible, "failed to infer lvlToDim from dimToLvl")?;
        require(
            self.slices.is_empty() || map.dims() == levels.len(),
            "dimSlices expected dimension-rank to match level-rank",
        )
    }

    /// Whether `inverse` gives each dimension back from its level, or from its block and its place in that.
    pub(super) fn has_inverse(&self, inverse: &[AffineExpr]) -> bool {
        let mut wanted = vec![AffineExpr::constant(0); inverse.len()];
        for (level, &expr) in self.dim_to_level.results().iter().enumerate() {
            let whole = expr.as_dim().or(blocked(expr, AffineOp::Mod).map(|(dim, _)| dim));
            if let Some((dim, scale)) = blocked(expr, AffineOp::FloorDiv).or(whole.map(|dim| (dim, 1))) {
                wanted[dim] = wanted[dim] + AffineExpr::dim(level) * scale;
            }
        }
        wanted == inverse
    }

    /// The sizes of the blocks, if each dimension is either a level, or a `floordiv` level and then a `mod` level.
    fn block_sizes(&self) -> Option<Vec<i64>> {
        let (mut divisors, mut sizes) = (vec![None; self.dim_to_level.dims()], Vec::new());
        for &expr in self.dim_to_level.results() {
            if let Some((dim, size)) = blocked(expr, AffineOp::Mod) {
                sizes.push(divisors[dim].filter(|&divisor| divisor == size)?);
            } else {
                let (dim, size) = blocked(expr, AffineOp::FloorDiv).or(expr.as_dim().map(|dim| (dim, 0)))?;
                if divisors[dim].replace(size).is_some() {
                    return None;
                }
            }
        }
        (!sizes.is_empty()).then_some(sizes)
    }

    pub(super) fn verify_for(&self, shape: &[i64], element: Type) -> Result<(), String> {
        require(!shape.is_empty(), "expected non-scalar sparse tensor")?;
        let (dims, rank) = (self.dim_to_level.dims(), shape.len());
        if dims != rank {
            return Err(format!("dimension-rank mismatch between encoding and tensor shape: {dims} != {rank}"));
        }
        for (key, what) in [("explicitVal", "explicit"), ("implicitVal", "implicit")] {
            if let Some(ty) = self.options.get(key).and_then(Attr::ty).filter(|&ty| ty != element) {
                return Err(format!(
                    "{what} value type mismatch between encoding and tensor element type: '{ty}' != '{element}'"
                ));
            }
        }
        require(self.options.get("implicitVal").is_none_or(is_zero), "implicit value must be zero")
    }
}
