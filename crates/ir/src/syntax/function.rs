//! The custom form that function ops of every dialect share: `private @f(%a: t {..}) -> (u {..}) attributes {..} {..}`.

use super::{Argument, OpParser, OpPrinter, RegionStyle};
use crate::interfaces::Function;
use crate::{Attr, Diagnostic, Dict, Op, OpState, Result, Type};

const SPELLED: [&str; 5] = ["sym_name", "sym_visibility", "function_type", "arg_attrs", "res_attrs"];

impl OpParser<'_> {
    /// Reads a function op from after its name. Use it as the op's `parse`.
    pub fn function(&mut self, state: &mut OpState) -> Result<()> {
        if let Some(word) = ["public", "private", "nested"].into_iter().find(|word| self.eat(word)) {
            state.set_attr("sym_visibility", Attr::string(word));
        }
        state.set_attr("sym_name", Attr::string(self.symbol_name()?.as_str()));
        let (mut named, start) = (Vec::<Argument>::new(), self.loc());
        let inputs = self.delimited("(", ")", |p| {
            if !p.at_operand() {
                let input = p.type_and_attrs()?;
                return p.trailing_location(start).map(|_| input);
            }
            let argument = p.typed_argument(true)?;
            named.push(argument);
            Ok((argument.ty, argument.attrs))
        })?;
        if !named.is_empty() && named.len() != inputs.len() {
            return Err(Diagnostic::error(start, "expected either every argument to have a name, or none"));
        }
        let outputs = match self.eat("->") {
            true if self.at("(") => self.delimited("(", ")", Self::type_and_attrs)?,
            true => vec![(self.ty()?, Dict::empty())],
            false => Vec::new(),
        };
        if self.eat("attributes") {
            let (loc, attrs) = (self.loc(), self.dict()?);
            if let Some(name) = SPELLED[..3].iter().find(|name| attrs.get(name).is_some()) {
                let message = format!(
                    "'{name}' is an inferred attribute and should not be specified in the explicit attribute dictionary"
                );
                return Err(Diagnostic::error(loc, message));
            }
            state.add_attrs(attrs);
        }
        let types = |list: &[(Type, Dict)]| list.iter().map(|&(ty, _)| ty).collect::<Vec<_>>();
        state.set_attr("function_type", Attr::of_type(Type::function(&types(&inputs), &types(&outputs))));
        for (name, list) in [("arg_attrs", inputs), ("res_attrs", outputs)] {
            if list.iter().any(|(_, attrs)| !attrs.is_empty()) {
                state
                    .set_attr(name, Attr::array(&list.iter().map(|&(_, attrs)| Attr::dict(attrs)).collect::<Vec<_>>()));
            }
        }
        if self.at("{") && !self.at("{-#") {
            let (loc, body) = (self.loc(), self.region(&named)?);
            if body.is_empty(&self.ir) {
                return Err(Diagnostic::error(loc, "expected non-empty function body"));
            }
            state.regions.push(body);
        }
        Ok(())
    }

    fn type_and_attrs(&mut self) -> Result<(Type, Dict)> {
        Ok((self.ty()?, self.optional_dict()?))
    }
}

impl OpPrinter<'_> {
    /// Writes a function op from after its name. Use it as the op's `print`.
    pub fn function(&mut self, op: Op) {
        let (ir, function) = (self.ir(), Function(op));
        self.text(" ");
        if let Some(word) = op.attr(ir, "sym_visibility").and_then(Attr::as_str) {
            self.text(word);
            self.text(" ");
        }
        self.symbol_name(function.name(ir));
        self.text("(");
        let arguments = function.body(ir).arguments(ir);
        self.separated(function.inputs(ir).iter().enumerate(), |p, (index, &ty)| match arguments.get(index) {
            Some(&argument) => p.typed_argument(argument, function.argument_attrs(ir, index)),
            None => p.type_and_attrs(ty, function.argument_attrs(ir, index)),
        });
        self.text(")");
        match function.outputs(ir) {
            [] => {}
            &[only] if only.signature().is_none() && function.result_attrs(ir, 0).is_empty() => {
                self.text(" -> ");
                self.ty(only);
            }
            outputs => {
                self.text(" -> (");
                self.separated(outputs.iter().enumerate(), |p, (index, &ty)| {
                    p.type_and_attrs(ty, function.result_attrs(ir, index))
                });
                self.text(")");
            }
        }
        self.attr_dict_with_keyword(op, &SPELLED);
        if !function.is_external(ir) {
            self.text(" ");
            self.region(function.body(ir), RegionStyle::BODY);
        }
    }

    fn type_and_attrs(&mut self, ty: Type, attrs: Dict) {
        self.ty(ty);
        if !attrs.is_empty() {
            self.text(" ");
            self.entries(attrs.entries().iter().copied());
        }
    }
}
