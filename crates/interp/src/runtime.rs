//! Functions without a body: those of MLIR's runtime library, and in a comparison any other.

use std::fmt::Write;

use tenbuf_ir::Type;
use tenbuf_ir::interfaces::Function;

use crate::compare::inputs::Generator;
use crate::print::Sink;
use crate::shape;
use crate::{Data, Datum, FaultKind, Machine, Result, Scalar, Storage, Tensor, format_scalar};

impl Machine<'_> {
    pub(crate) fn call_external(&mut self, function: Function, arguments: Data) -> Result<Data> {
        let (name, inputs, outputs) = (function.name(self.ir), function.inputs(self.ir), function.outputs(self.ir));
        match (name.trim_start_matches("_mlir_ciface_"), &arguments[..], outputs) {
            ("printNewline", [], []) => self.print_text("\n")?,
            ("printOpen", [], []) => self.print_text("( ")?,
            ("printClose", [], []) => self.print_text(" )")?,
            ("printComma", [], []) => self.print_text(", ")?,
            (
                "printI64" | "printU64" | "printF16" | "printBF16" | "printF32" | "printF64",
                &[Datum::Scalar(scalar)],
                [],
            ) => {
                let ty = if name.ends_with("U64") { Type::index() } else { signed(inputs[0]) };
                self.print_values(&Tensor::new(&[], vec![scalar]), ty, || format_scalar(scalar, ty))?;
            }
            (name, [shaped @ (Datum::Buffer(_) | Datum::Tensor(_))], []) if name.starts_with("printMemref") => {
                self.print_memref(shaped, inputs[0], !name.starts_with("printMemrefShape"))?;
            }
            // Time stands still, so that output is deterministic.
            ("rtclock" | "nanoTime", [], &[ty]) => return Ok([Scalar::number(0, ty).into()].into_iter().collect()),
            ("printFlops", [_], []) => {}
            ("exit", &[Datum::Scalar(status)], []) => {
                return Err(match format_scalar(status, signed(inputs[0])).as_str() {
                    "0" => self.fault(FaultKind::Exit, "ends the program"),
                    status => self.invalid(format_args!("ends the program with status {status}")),
                });
            }
            _ => return self.call_unknown(function, arguments),
        }
        Ok(Data::new())
    }

    fn print_memref(&mut self, shaped: &Datum, ty: Type, with_data: bool) -> Result {
        let (contents, address, offset, strides) = match shaped {
            Datum::Buffer(buffer) => (self.read(buffer)?, buffer.address(), buffer.offset, buffer.strides.clone()),
            Datum::Tensor(tensor) => (tensor.clone(), 0, 0, shape::row_major(tensor.sizes())),
            _ => return Err(self.no_semantics()),
        };
        let (kind, sizes) = (if ty.rank().is_none() { "Unranked Memref" } else { "Memref" }, contents.sizes());
        let mut text = format!(
            "{kind} base@ = {address:#x} rank = {} offset = {offset} sizes = {sizes:?} strides = {strides:?}",
            sizes.len()
        );
        if !with_data {
            return self.show(&format!("sizes {sizes:?}"), &Tensor::new(&[0], Vec::new()), Type::index(), || text);
        }
        self.print_values(&contents, ty.element(), || {
            let mut elements = contents.elements().iter().map(|&scalar| format_scalar(scalar, signed(ty.element())));
            text += " data = \n";
            nest(&mut text, if sizes.is_empty() { &[1] } else { sizes }, 0, &mut elements);
            text + "\n"
        })
    }

    /// In a comparison, an unknown function does the worst that its `bufferization.access` attributes allow: it looks at
    /// every argument, overwrites every buffer, and returns seeded values. Both programs meet the same function.
    fn call_unknown(&mut self, function: Function, arguments: Data) -> Result<Data> {
        let (ir, name) = (self.ir, function.name(self.ir));
        let Sink::Events { events, seed } = &self.sink else {
            return Err(
                self.unsupported(format_args!("calls @{name}, which has no body and is not a runtime function"))
            );
        };
        let seed = seed.wrapping_add(events.len() as u64);
        self.print_text(&format!("a call of @{name}"))?;
        for (position, (argument, ty)) in arguments.iter().zip(function.inputs(ir)).enumerate() {
            let access = function.argument_attrs(ir, position).get("bufferization.access");
            let access = access.and_then(|attr| attr.as_str()).unwrap_or("read-write");
            if access.contains("read") {
                let contents = self.snapshot(argument)?;
                self.show(&format!("argument {position} of @{name}"), &contents, ty.element(), String::new)?;
            }
        }
        for (position, argument) in arguments.iter().enumerate() {
            let access = function.argument_attrs(ir, position).get("bufferization.access").and_then(|it| it.as_str());
            if let Datum::Buffer(buffer) = argument
                && access.is_none_or(|access| access.contains("write"))
                && !self.heap.allocations[buffer.allocation].is_read_only
            {
                let contents = Generator::plain(!seed ^ position as u64).tensor(self, &buffer.sizes, buffer.element)?;
                self.write(buffer, &contents)?;
            }
        }
        let mut generator = Generator::plain(seed);
        let result = |&ty: &Type| {
            let contents = generator.contents(self, ty)?;
            self.embody(&contents, ty, Storage::Foreign)
        };
        function.outputs(ir).iter().map(result).collect()
    }

    /// The value of type `ty` that holds `contents`.
    pub(crate) fn embody(&mut self, contents: &Tensor, ty: Type, storage: Storage) -> Result<Datum> {
        Ok(match ty {
            _ if ty.is_memref() => self.allocate_copy(ty, contents, storage)?.into(),
            _ if ty.is_shaped() => contents.clone().into(),
            _ => contents.elements()[0].into(),
        })
    }

    /// What `datum` holds now, in a form that means the same outside this run: the numbers of nested elements follow
    /// one another.
    pub(crate) fn snapshot(&mut self, datum: &Datum) -> Result<Tensor> {
        let contents = match datum {
            Datum::Scalar(scalar) => Tensor::new(&[], vec![*scalar]),
            Datum::Tensor(tensor) => tensor.clone(),
            Datum::Buffer(buffer) => self.read(buffer)?,
            Datum::Function(_) => return Err(self.unsupported("lets a function escape, which cannot be compared")),
        };
        if !contents.elements().iter().any(|element| matches!(element, Scalar::Nested(_))) {
            return Ok(contents);
        }
        let mut numbers = Vec::new();
        for &element in contents.elements() {
            let inner = self.to_datum(element, Type::index())?;
            let inner = tenbuf_ir::with_stack(|| self.snapshot(&inner))?;
            self.reserve(&[(numbers.len() + inner.elements().len()) as i64])?;
            numbers.extend_from_slice(inner.elements());
        }
        Ok(Tensor::new(&[numbers.len() as i64], numbers))
    }
}

/// The library takes every integer as signed.
fn signed(ty: Type) -> Type {
    if ty.is_integer() { Type::i64() } else { ty }
}

/// Writes the next elements as the bracketed rows of `sizes`, which are inside `depth` brackets.
fn nest(text: &mut String, sizes: &[i64], depth: usize, elements: &mut dyn Iterator<Item = String>) {
    let Some((&count, inner)) = sizes.split_first() else { return text.extend(elements.next()) };
    text.push('[');
    for index in 0..count {
        if index > 0 && inner.is_empty() {
            let _ = write!(text, ", {:1$}", "", depth + 1);
        } else if index > 0 {
            let _ = write!(text, ", \n{:1$}", "", depth + 1);
        }
        nest(text, inner, depth + 1, elements);
    }
    text.push(']');
}
