//! Writing affine expressions, maps and sets.

use std::fmt::Write;

use super::Printer;
use crate::{AffineExpr, AffineKind, AffineMap, AffineOp, IntegerSet, with_stack};

/// Writes a dimension or symbol.
type Leaf<'f> = &'f mut dyn FnMut(&mut Printer, AffineExpr);

impl Printer {
    /// Writes `(d0)[s0] -> (d0 + s0)`.
    pub fn affine_map_body(&mut self, map: AffineMap) {
        self.affine_names(map.dims(), map.symbols());
        self.text(" -> (");
        self.each(map.results().iter().copied(), Self::affine_expr);
        self.text(")");
    }

    /// Writes `(d0) : (d0 >= 0)`.
    pub fn integer_set_body(&mut self, set: IntegerSet) {
        self.affine_names(set.dims(), set.symbols());
        self.text(" : (");
        self.each(set.constraints().iter().zip(set.equalities()), |p, (&expr, &is_equality)| {
            p.affine_expr(expr);
            p.text(if is_equality { " == 0" } else { " >= 0" });
        });
        self.text(")");
    }

    fn affine_names(&mut self, dims: usize, symbols: usize) {
        self.text("(");
        self.each((0..dims).map(AffineExpr::dim), Self::affine_expr);
        self.text(if symbols > 0 { ")[" } else { ")" });
        self.each((0..symbols).map(AffineExpr::symbol), Self::affine_expr);
        self.text(if symbols > 0 { "]" } else { "" });
    }

    /// Writes an expression over `d0`, `s0` and so on.
    pub fn affine_expr(&mut self, expr: AffineExpr) {
        self.affine_expr_with(expr, &mut |p, leaf| match *leaf.kind() {
            AffineKind::Dim(position) => _ = write!(p, "d{position}"),
            _ => _ = write!(p, "s{}", leaf.as_symbol().unwrap_or(0)),
        });
    }

    /// Writes an expression whose dimensions and symbols `leaf` writes.
    pub fn affine_expr_with(&mut self, expr: AffineExpr, leaf: Leaf) {
        with_stack(|| match *expr.kind() {
            AffineKind::Constant(value) => self.int(value),
            AffineKind::Binary(AffineOp::Add, a, b) => {
                self.affine_expr_with(a, leaf);
                self.addend(b, leaf);
            }
            AffineKind::Binary(AffineOp::Mul, a, b) if b.as_constant() == Some(-1) => {
                self.text("-");
                self.affine_operand(a, leaf);
            }
            AffineKind::Binary(op, a, b) => {
                self.affine_operand(a, leaf);
                self.text(match op {
                    AffineOp::FloorDiv => " floordiv ",
                    AffineOp::CeilDiv => " ceildiv ",
                    AffineOp::Mod => " mod ",
                    _ => " * ",
                });
                self.affine_operand(b, leaf);
            }
            _ => leaf(self, expr),
        });
    }

    /// Writes ` + expr`, as a subtraction if it has a negative factor.
    fn addend(&mut self, expr: AffineExpr, leaf: Leaf) {
        match (expr.with_constant(AffineOp::Mul), expr.as_constant()) {
            (Some((x, -1)), _) => {
                self.text(" - ");
                if x.as_binary(AffineOp::Add).is_some() {
                    self.affine_operand(x, leaf)
                } else {
                    self.affine_expr_with(x, leaf)
                }
            }
            (Some((x, factor @ ..0)), _) => {
                self.text(" - ");
                self.affine_operand(x, leaf);
                let _ = write!(self, " * {}", factor.unsigned_abs());
            }
            (_, Some(value @ ..0)) => _ = write!(self, " - {}", value.unsigned_abs()),
            _ => {
                self.text(" + ");
                self.affine_expr_with(expr, leaf);
            }
        }
    }

    fn affine_operand(&mut self, expr: AffineExpr, leaf: Leaf) {
        let compound = matches!(expr.kind(), AffineKind::Binary(..));
        self.text(if compound { "(" } else { "" });
        self.affine_expr_with(expr, leaf);
        self.text(if compound { ")" } else { "" });
    }
}
