//! Reading affine expressions, maps and sets.

use hashbrown::HashMap;

use super::Parser;
use crate::{AffineExpr, AffineMap, AffineOp, Diagnostic, IntegerSet, Result};

/// Reads a dimension or a symbol, if one comes next.
type Leaf<'l, 'a> = dyn FnMut(&mut Parser<'a>) -> Result<Option<AffineExpr>> + 'l;

/// The dimensions and symbols that a map or a set declares.
#[derive(Default)]
struct Inputs<'a> {
    names: HashMap<&'a str, AffineExpr>,
    dims: usize,
    symbols: usize,
}

impl<'a> Inputs<'a> {
    fn parse(p: &mut Parser<'a>) -> Result<Self> {
        let mut inputs = Inputs::default();
        inputs.dims = inputs.declare(p, "(", ")", AffineExpr::dim)?;
        if p.at("[") {
            inputs.symbols = inputs.declare(p, "[", "]", AffineExpr::symbol)?;
        }
        Ok(inputs)
    }

    fn declare(&mut self, p: &mut Parser<'a>, open: &str, close: &str, make: fn(usize) -> AffineExpr) -> Result<usize> {
        let before = self.names.len();
        p.items(open, close, |p| {
            let name = p.peek_keyword().ok_or_else(|| p.missing("expected bare identifier"))?;
            if self.names.insert(name, make(self.names.len() - before)).is_some() {
                return Err(p.error(format!("redefinition of identifier '{name}'")));
            }
            p.advance(name.len());
            Ok(())
        })?;
        Ok(self.names.len() - before)
    }

    fn expr(&self, p: &mut Parser<'a>) -> Result<AffineExpr> {
        p.affine_expr_with(&mut |p| {
            let Some(name) = p.peek_keyword() else { return Ok(None) };
            let &expr = self.names.get(name).ok_or_else(|| p.error("use of undeclared identifier"))?;
            p.advance(name.len());
            Ok(Some(expr))
        })
    }

    fn constraint(&self, p: &mut Parser<'a>) -> Result<(AffineExpr, bool)> {
        let lhs = self.expr(p)?;
        let relation = p.peek();
        if !((p.eat(">") || p.eat("<") || p.eat("=")) && p.eat("=")) {
            return Err(p.error("expected '== affine-expr' or '>= affine-expr' at end of affine constraint"));
        }
        let rhs = self.expr(p)?;
        Ok((if relation == b'<' { rhs - lhs } else { lhs - rhs }, relation == b'='))
    }
}

impl<'a> Parser<'a> {
    /// Reads `(d0)[s0] -> (d0 + s0)`.
    pub fn affine_map_body(&mut self) -> Result<AffineMap> {
        let inputs = Inputs::parse(self)?;
        self.expect("->")?;
        Ok(AffineMap::new(inputs.dims, inputs.symbols, &self.list("(", ")", |p| inputs.expr(p))?))
    }

    /// Reads `(d0)[s0] : (d0 - s0 >= 0)`.
    pub fn integer_set_body(&mut self) -> Result<IntegerSet> {
        let inputs = Inputs::parse(self)?;
        self.expect(":")?;
        let mut constraints = self.list("(", ")", |p| inputs.constraint(p))?;
        if constraints.is_empty() {
            constraints.push((0.into(), true));
        }
        let (constraints, equalities): (Vec<_>, Vec<_>) = constraints.into_iter().unzip();
        Ok(IntegerSet::new(inputs.dims, inputs.symbols, &constraints, &equalities))
    }

    /// Reads an affine expression. `leaf` reads a dimension or a symbol, or gives `None` if neither comes next.
    pub fn affine_expr_with(&mut self, leaf: &mut Leaf<'_, 'a>) -> Result<AffineExpr> {
        let start = self.position;
        let mut sum = self.affine_term(leaf)?;
        loop {
            if self.eat("+") {
                sum = sum + self.affine_term(leaf)?;
            } else if self.eat("-") {
                sum = sum - self.affine_term(leaf)?;
            } else {
                return Ok(sum);
            }
            self.check_extent(start, sum.extent())?;
        }
    }

    fn affine_term(&mut self, leaf: &mut Leaf<'_, 'a>) -> Result<AffineExpr> {
        let start = self.position;
        let mut lhs = self.affine_operand(leaf)?;
        loop {
            let loc = self.loc();
            let operators = [AffineOp::Mul, AffineOp::FloorDiv, AffineOp::CeilDiv, AffineOp::Mod];
            let Some(op) = operators.into_iter().find(|op| self.eat(op.spelling())) else { return Ok(lhs) };
            let rhs = self.affine_operand(leaf)?;
            if !(rhs.is_symbolic() || (op == AffineOp::Mul && lhs.is_symbolic())) {
                let culprit = match op {
                    AffineOp::Mul => "at least one of the multiply operands".to_owned(),
                    _ => format!("right operand of {}", op.spelling()),
                };
                return Err(Diagnostic::error(
                    loc,
                    format!("non-affine expression: {culprit} has to be either a constant or symbolic"),
                ));
            }
            lhs = AffineExpr::binary(op, lhs, rhs);
            self.check_extent(start, lhs.extent())?;
        }
    }

    fn affine_operand(&mut self, leaf: &mut Leaf<'_, 'a>) -> Result<AffineExpr> {
        if self.peek().is_ascii_digit() {
            self.integer().map(AffineExpr::constant)
        } else if self.eat("-") {
            self.nested(|p| p.affine_operand(leaf)).map(|operand| -operand)
        } else if self.eat("(") {
            let inner = self.nested(|p| p.affine_expr_with(leaf))?;
            self.expect(")").map(|()| inner)
        } else {
            leaf(self)?.ok_or_else(|| self.error("expected affine expression"))
        }
    }
}
