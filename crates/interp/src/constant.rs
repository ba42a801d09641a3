//! The values of attributes.

use tenbuf_ir::{Attr, AttrKind, Type};

use crate::scalar::{is_representable, width};
use crate::{Datum, Machine, Result, Scalar, Tensor};

impl Machine<'_> {
    /// The value of a number, or of dense, sparse or resource elements. Elements are decoded once.
    pub fn constant(&mut self, attr: Attr) -> Result<Datum> {
        if let Some(scalar) = number(attr) {
            return Ok(scalar.into());
        }
        if let Some(known) = self.program.constants.borrow().get(&attr) {
            return Ok(known.clone());
        }
        let datum = Datum::from(self.elements(attr)?);
        self.program.constants.borrow_mut().insert(attr, datum.clone());
        Ok(datum)
    }

    fn elements(&mut self, attr: Attr) -> Result<Tensor> {
        let is_number = |ty: Type| ty.is_int_or_index() || ty.is_float() || ty.is_complex();
        let ty = attr.ty().filter(|&ty| ty.has_static_shape() && is_number(ty.element()) && is_representable(ty));
        let ty = ty.ok_or_else(|| self.unsupported("has a constant that is not made of numbers of up to 64 bits"))?;
        match *attr.kind() {
            AttrKind::Dense(dense) => self.unpack(ty, &dense.bytes()),
            AttrKind::DenseResource { name, .. } => match self.ir.resources().blob(name.as_str()) {
                Some(bytes) => self.unpack(ty, &bytes),
                None => Err(self.unsupported(format_args!("needs the resource '{name}', which is not in the file"))),
            },
            AttrKind::Sparse { indices, values, .. } => {
                let mut tensor = self.filled(ty.dims(), Scalar::number(0, ty.element()))?;
                let (rank, values) = (ty.dims().len(), self.unpack(values.ty(), &values.bytes())?);
                for (entry, &value) in values.elements().iter().enumerate() {
                    let point: Vec<i64> =
                        (0..rank).filter_map(|dim| indices.get(entry * rank + dim).as_int()).collect();
                    let position = tensor.position(&point).ok_or_else(|| self.out_of_bounds(&point, ty.dims()))?;
                    tensor.elements_mut()[position] = value;
                }
                Ok(tensor)
            }
            _ => Err(self.unsupported("has a constant without semantics")),
        }
    }

    /// The tensor of type `ty` whose elements, or whose one repeated element, `bytes` hold.
    fn unpack(&mut self, ty: Type, bytes: &[u8]) -> Result<Tensor> {
        let (element, count) = (ty.element(), self.reserve(ty.dims())?);
        let (part, parts) = element.complex_part().map_or((element, 1), |part| (part, 2));
        let stride = parts * width(part).div_ceil(8) as usize;
        let decode = |bytes: &[u8]| {
            Scalar::from_bits(bytes.iter().rev().fold(0, |bits, &it| bits << 8 | u128::from(it)), element)
        };
        if bytes.len() == stride || count == 0 {
            Ok(Tensor::new(ty.dims(), vec![decode(bytes); count]))
        } else if bytes.len() == stride * count {
            Ok(Tensor::new(ty.dims(), bytes.chunks(stride).map(decode).collect()))
        } else {
            Err(self.invalid(format_args!("has {} bytes for a constant of type '{ty}'", bytes.len())))
        }
    }
}

fn number(attr: Attr) -> Option<Scalar> {
    match *attr.kind() {
        AttrKind::Int { value, ty } => Some(Scalar::wrapped(value, width(ty))),
        AttrKind::Float { .. } => attr.as_float().map(Scalar::Float),
        AttrKind::Array(&[re, im]) => Some(Scalar::Complex(number(re)?.real(), number(im)?.real())),
        _ => None,
    }
}
