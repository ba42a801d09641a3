//! Writing affine expressions, maps and sets.

use super::Printer;
use crate::{AffineExpr, AffineKind, AffineMap, AffineOp, IntegerSet, with_stack};

/// Writes a dimension or a symbol.
type Leaf<'l> = dyn FnMut(&mut Printer, AffineExpr) + 'l;

impl Printer {
    /// Writes an expression over `d0`, `s0` and so on.
    pub fn affine_expr(&mut self, expr: AffineExpr) {
        self.affine_expr_with(expr, &mut |p, leaf| {
            p.text(if leaf.is_symbolic() { "s" } else { "d" });
            p.unsigned(leaf.as_dim().or(leaf.as_symbol()).unwrap_or(0) as u64);
        });
    }

    /// Writes an expression. `leaf` writes each dimension and symbol.
    pub fn affine_expr_with(&mut self, expr: AffineExpr, leaf: &mut Leaf<'_>) {
        match *expr.kind() {
            AffineKind::Dim(_) | AffineKind::Symbol(_) => leaf(self, expr),
            // The magnitude of the least number is too large to be read back.
            AffineKind::Constant(i64::MIN) => self.text("(-9223372036854775807 - 1)"),
            AffineKind::Constant(value) => self.int(value),
            AffineKind::Binary(AffineOp::Add, lhs, rhs) => with_stack(|| {
                self.affine_expr_with(lhs, leaf);
                self.affine_addend(rhs, leaf);
            }),
            AffineKind::Binary(AffineOp::Mul, lhs, rhs) if rhs.as_constant() == Some(-1) => {
                self.text("-");
                self.affine_operand(lhs, leaf);
            }
            AffineKind::Binary(op, lhs, rhs) => {
                self.affine_operand(lhs, leaf);
                [" ", op.spelling(), " "].iter().for_each(|text| self.text(text));
                self.affine_operand(rhs, leaf);
            }
        }
    }

    /// Writes `expr`, in parentheses if it has an operator.
    fn affine_operand(&mut self, expr: AffineExpr, leaf: &mut Leaf<'_>) {
        let compound = matches!(expr.kind(), AffineKind::Binary(..));
        self.text(if compound { "(" } else { "" });
        with_stack(|| self.affine_expr_with(expr, leaf));
        self.text(if compound { ")" } else { "" });
    }

    /// Writes ` + term`, or a subtraction if the term has a negative factor.
    fn affine_addend(&mut self, term: AffineExpr, leaf: &mut Leaf<'_>) {
        let negated = |value: i64| value.checked_neg().filter(|&negated| negated > 0);
        if let Some(value) = term.as_constant().and_then(negated) {
            self.text(" - ");
            return self.int(value);
        }
        let subtracted = term.with_constant(AffineOp::Mul).and_then(|(inner, factor)| Some((inner, negated(factor)?)));
        self.text(if subtracted.is_some() { " - " } else { " + " });
        match subtracted {
            None => self.affine_expr_with(term, leaf),
            Some((inner, 1)) if inner.as_binary(AffineOp::Add).is_none() => self.affine_expr_with(inner, leaf),
            Some((inner, 1)) => self.affine_operand(inner, leaf),
            Some((inner, factor)) => {
                self.affine_operand(inner, leaf);
                self.text(" * ");
                self.int(factor);
            }
        }
    }

    fn affine_inputs(&mut self, dims: usize, symbols: usize) {
        self.text("(");
        self.joined((0..dims).map(AffineExpr::dim), ", ", Self::affine_expr);
        self.text(")");
        if symbols > 0 {
            self.text("[");
            self.joined((0..symbols).map(AffineExpr::symbol), ", ", Self::affine_expr);
            self.text("]");
        }
    }

    /// Writes `(d0)[s0] -> (d0 + s0)`.
    pub fn affine_map_body(&mut self, map: AffineMap) {
        self.affine_inputs(map.dims(), map.symbols());
        self.text(" -> (");
        self.joined(map.results().iter().copied(), ", ", Self::affine_expr);
        self.text(")");
    }

    /// Writes `(d0)[s0] : (d0 - s0 >= 0)`.
    pub fn integer_set_body(&mut self, set: IntegerSet) {
        self.affine_inputs(set.dims(), set.symbols());
        self.text(" : (");
        self.joined(set.constraints().iter().zip(set.equalities()), ", ", |p, (&expr, &is_equality)| {
            p.affine_expr(expr);
            p.text(if is_equality { " == 0" } else { " >= 0" });
        });
        self.text(")");
    }
}
