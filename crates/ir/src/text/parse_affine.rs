//! Reading affine expressions, maps and sets.

use hashbrown::HashMap;

use super::Parser;
use crate::{AffineExpr, AffineMap, AffineOp, IntegerSet, Result};

/// Reads a leaf of an affine expression, such as `d0` or `%i`, if one comes next.
type Leaf<'f, 'a> = &'f mut dyn FnMut(&mut Parser<'a>) -> Result<Option<AffineExpr>>;

/// The dimensions and symbols of a map or set.
struct Names<'a> {
    dims: usize,
    leaves: HashMap<&'a str, AffineExpr>,
}

impl<'a> Names<'a> {
    fn read(p: &mut Parser<'a>) -> Result<Self> {
        let dims = p.list("(", ")", Parser::keyword)?;
        let symbols = if p.at("[") { p.list("[", "]", Parser::keyword)? } else { Vec::new() };
        let exprs = (0..dims.len()).map(AffineExpr::dim).chain((0..symbols.len()).map(AffineExpr::symbol));
        let leaves: HashMap<_, _> = dims.iter().chain(&symbols).copied().zip(exprs).collect();
        p.check(leaves.len() == dims.len() + symbols.len(), || "redefinition of identifier")?;
        Ok(Names { dims: dims.len(), leaves })
    }

    fn expr(&self, p: &mut Parser<'a>) -> Result<AffineExpr> {
        p.affine_expr_with(&mut |p| {
            let Some(word) = p.peek_keyword() else { return Ok(None) };
            let leaf = self.leaves.get(word).copied().ok_or_else(|| p.error("use of undeclared identifier"))?;
            p.advance(word.len());
            Ok(Some(leaf))
        })
    }
}

impl<'a> Parser<'a> {
    /// Reads `(d0)[s0] -> (d0 + s0)`.
    pub fn affine_map_body(&mut self) -> Result<AffineMap> {
        let names = Names::read(self)?;
        self.expect("->")?;
        Ok(AffineMap::new(names.dims, names.leaves.len() - names.dims, &self.list("(", ")", |p| names.expr(p))?))
    }

    /// Reads `(d0) : (d0 >= 0)`.
    pub fn integer_set_body(&mut self) -> Result<IntegerSet> {
        let names = Names::read(self)?;
        self.expect(":")?;
        let mut constraints = self.list("(", ")", |p| {
            let (left, relation) = (names.expr(p)?, p.peek());
            p.check(
                b"<=>".contains(&relation),
                || "expected '== affine-expr' or '>= affine-expr' at end of affine constraint",
            )?;
            p.advance(1);
            p.expect("=")?;
            let right = names.expr(p)?;
            Ok((if relation == b'<' { right - left } else { left - right }, relation == b'='))
        })?;
        if constraints.is_empty() {
            constraints.push((AffineExpr::constant(0), true));
        }
        let (exprs, equalities): (Vec<_>, Vec<_>) = constraints.into_iter().unzip();
        Ok(IntegerSet::new(names.dims, names.leaves.len() - names.dims, &exprs, &equalities))
    }

    /// Reads an affine expression. `leaf` reads a dimension or symbol, if one comes next.
    pub fn affine_expr_with(&mut self, leaf: Leaf<'_, 'a>) -> Result<AffineExpr> {
        let mut sum = self.affine_term(leaf)?;
        while self.at("+") || self.at("-") {
            sum = if self.take(1) == "+" { sum + self.affine_term(leaf)? } else { sum - self.affine_term(leaf)? };
            self.reach(sum.depth())?;
        }
        Ok(sum)
    }

    fn affine_term(&mut self, leaf: Leaf<'_, 'a>) -> Result<AffineExpr> {
        const OPERATORS: [(&str, AffineOp); 4] = [
            ("*", AffineOp::Mul),
            ("floordiv", AffineOp::FloorDiv),
            ("ceildiv", AffineOp::CeilDiv),
            ("mod", AffineOp::Mod),
        ];
        let mut term = self.affine_factor(leaf)?;
        while let Some((word, op)) = OPERATORS.into_iter().find(|(word, _)| self.eat(word)) {
            let right = self.affine_factor(leaf)?;
            let is_affine = right.is_symbolic() || (op == AffineOp::Mul && term.is_symbolic());
            self.check(is_affine, || {
                format!("non-affine expression: an operand of '{word}' has to be either a constant or symbolic")
            })?;
            term = AffineExpr::binary(op, term, right);
            self.reach(term.depth())?;
        }
        Ok(term)
    }

    fn affine_factor(&mut self, leaf: Leaf<'_, 'a>) -> Result<AffineExpr> {
        if self.eat("-") {
            Ok(-self.nested(|p| p.affine_factor(leaf))?)
        } else if self.eat("(") {
            let inner = self.nested(|p| p.affine_expr_with(leaf))?;
            self.expect(")").map(|()| inner)
        } else if self.peek().is_ascii_digit() {
            self.integer().map(AffineExpr::constant)
        } else {
            leaf(self)?.ok_or_else(|| self.error("expected affine expression"))
        }
    }
}
