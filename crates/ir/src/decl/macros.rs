//! The [`op!`](crate::op) macro.

/// Where `name` stands in `names`.
pub const fn position(names: &[&str], name: &str) -> usize {
    let mut index = 0;
    while !names[index].as_bytes().eq_ignore_ascii_case(name.as_bytes()) {
        index += 1;
    }
    index
}

/// In a verifier: returns `op.error(ir, ..)` unless the condition holds.
/// Advice may come before the message, as `help: "..",`.
#[macro_export]
macro_rules! ensure {
    ($ir:expr, $op:expr, $condition:expr, help: $help:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($op.error($ir, format_args!($($message)+)).help($help));
        }
    };
    ($ir:expr, $op:expr, $condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($op.error($ir, format_args!($($message)+)));
        }
    };
}

/// Declares ops. Each declaration gives a parser, a printer, a verifier, a builder and a typed view.
///
/// ```
/// use tenbuf_ir::decl::*;
///
/// op! {
///     /// A tensor equal to `dest`, except that the element at `indices` is `scalar`.
///     pub struct Poke = "toy.poke" {
///         operands: { scalar: ElementOf("dest"), dest: RankedTensor, indices: [Index], mask: Optional(I1) },
///         results: { result: SameAs("dest") },
///         attrs: { lane: I64Attr },
///         optional: { volatile: UnitAttr, tag: StrAttr, hint: I32Attr = "0 : i32" },
///         traits: [Pure, DestinationStyle("dest"), Named("poked")],
///         format: "$scalar `into` $dest `[` $indices `]` (`if` $mask^)? attr-dict `:` type($dest)",
///         verify: one_index_per_dimension,
///     }
/// }
///
/// fn one_index_per_dimension(ir: &Ir, op: Op) -> Result<()> {
///     let rank = Poke(op).dest(ir).ty(ir).dims().len();
///     ensure!(ir, op, Poke(op).indices(ir).len() == rank, "expected {rank} indices");
///     Ok(())
/// }
///
/// fn poke(b: &mut Builder, x: Value, t: Value, i: Value) -> Value {
///     Poke::draft(x, t, &[i], None, 3).attr("tag", Attr::string("first")).value(b)
/// }
/// ```
///
/// All keys are optional and come in this order, each ending in a comma:
///
/// | Key | Value |
/// |---|---|
/// | `operands`, `results` | Fields: a [`TypeRule`](crate::decl::TypeRule), `[rule]` or `Optional(rule)` |
/// | `attrs`, `optional` | Fields: an [`AttrType`](crate::decl::AttrType); an optional one may have a default |
/// | `regions`, `successors` | Fields: `One` or `Many` |
/// | `traits` | [`Trait`](crate::decl::Trait)s |
/// | `format`, `directives`, `parse`, `print`, `verify`, `verify_symbols`, `infer`, `names`, `finish`, `expand` | As the [`OpDef`](crate::decl::OpDef) methods of these names |
///
/// The view has a method for each field. `draft` takes the operands, the required attributes and the
/// successors, and returns a [`Draft`](crate::Draft). Write a field whose name is a Rust keyword as `r#type`.
#[macro_export]
macro_rules! op {
    ($(
        $(#[$doc:meta])*
        $vis:vis struct $view:ident = $name:literal {
            $(operands: { $($operand:ident: $operand_head:tt $(($($operand_args:tt)*))?),* $(,)? },)?
            $(results: { $($result:ident: $result_head:tt $(($($result_args:tt)*))?),* $(,)? },)?
            $(attrs: { $($attr:ident: $attr_type:ty),* $(,)? },)?
            $(optional: { $($option:ident: $option_type:ty $(= $default:literal)?),* $(,)? },)?
            $(regions: { $($region:ident: $region_arity:ident),* $(,)? },)?
            $(successors: { $($successor:ident: $successor_arity:ident),* $(,)? },)?
            $(traits: [$($op_trait:expr),* $(,)?],)?
            $(format: $format:expr,)?
            $(directives: [$($directive:expr),* $(,)?],)?
            $(parse: $parse:expr,)?
            $(print: $print:expr,)?
            $(verify: $verify:expr,)?
            $(verify_symbols: $verify_symbols:expr,)?
            $(infer: $infer:expr,)?
            $(names: $names:expr,)?
            $(finish: $finish:expr,)?
            $(expand: $expand:expr,)?
        }
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        $vis struct $view(pub $crate::Op);

        const _: () = {
            static DEF: $crate::decl::OpDef = $crate::decl::OpDef::new($name)
                $(.operands(const { &[$($crate::__op_field!(declare $operand $operand_head $($($operand_args)*)?)),*] }))?
                $(.results(const { &[$($crate::__op_field!(declare $result $result_head $($($result_args)*)?)),*] }))?
                .attrs(const { &[
                    $($($crate::decl::AttrField::required(
                        $crate::__op_name!($attr),
                        <$attr_type as $crate::decl::AttrType>::SPEC,
                    ),)*)?
                    $($($crate::decl::AttrField::optional(
                        $crate::__op_name!($option),
                        <$option_type as $crate::decl::AttrType>::SPEC,
                        $crate::__op_attr!(default $($default)?),
                    ),)*)?
                ] })
                $(.regions(const { &[$($crate::__op_part!(declare $region $region_arity)),*] }))?
                $(.successors(const { &[$($crate::__op_part!(declare $successor $successor_arity)),*] }))?
                $(.traits({
                    #[allow(unused_imports)]
                    use $crate::decl::Trait::*;
                    &[$($op_trait),*]
                }))?
                $(.format($format))?
                $(.directives(const { &[$($directive),*] }))?
                $(.parse($parse))?
                $(.print($print))?
                $(.verify($verify))?
                $(.verify_symbols($verify_symbols))?
                $(.infer($infer))?
                $(.names($names))?
                $(.finish($finish))?
                $(.expand($expand))?;

            $crate::inventory::submit! { $crate::OpKind::new(&DEF) }

            impl $crate::OpView for $view {
                const NAME: &'static str = $name;

                #[inline]
                fn kind() -> $crate::OpKind {
                    $crate::OpKind::new(&DEF)
                }

                #[inline]
                fn wrap(op: $crate::Op) -> Self {
                    $view(op)
                }
            }
        };

        #[allow(dead_code, non_snake_case, clippy::too_many_arguments, clippy::wrong_self_convention)]
        impl $view {
            const OPERANDS: &'static [&'static str] = &[$($(stringify!($operand)),*)?];
            const RESULTS: &'static [&'static str] = &[$($(stringify!($result)),*)?];
            const REGIONS: &'static [&'static str] = &[$($(stringify!($region)),*)?];
            const SUCCESSORS: &'static [&'static str] = &[$($(stringify!($successor)),*)?];

            /// Starts building the op from its operands, required attributes and successors.
            #[inline]
            pub fn draft(
                $($($operand: $crate::__op_field!(type $operand_head),)*)?
                $($($attr: <$attr_type as $crate::decl::AttrType>::Arg<'_>,)*)?
                $($($successor: $crate::__op_part!(type $successor_arity),)*)?
            ) -> $crate::Draft<Self> {
                #[allow(unused_mut)]
                let mut state = $crate::OpState::new(<Self as $crate::OpView>::kind(), $crate::Loc::UNKNOWN);
                $($(state.group($crate::__op_field!(slice $operand $operand_head));)*)?
                $($(state.set_attr($crate::__op_name!($attr), <$attr_type as $crate::decl::AttrType>::make($attr));)*)?
                $($(state.successors.extend_from_slice($crate::__op_part!(slice $successor $successor_arity));)*)?
                $crate::Draft::new(state)
            }

            $($($crate::__op_field!(get $operand $operand_head OPERANDS operands operand_group);)*)?
            $($($crate::__op_field!(get $result $result_head RESULTS results result_group);)*)?
            $($($crate::__op_attr!(get $attr $attr_type = "");)*)?
            $($($crate::__op_attr!(get $option $option_type $(= $default)?);)*)?
            $($($crate::__op_part!(get $region $region_arity REGIONS regions Region);)*)?
            $($($crate::__op_part!(get $successor $successor_arity SUCCESSORS successors Block);)*)?
        }
    )*};
}

#[doc(hidden)]
#[macro_export]
macro_rules! __op_name {
    ($name:ident) => {
        const {
            match stringify!($name).as_bytes() {
                [b'r', b'#', ..] => stringify!($name).split_at(2).1,
                _ => stringify!($name),
            }
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __op_field {
    (declare $name:ident [$rule:expr]) => { $crate::__op_field!(new $name Many $rule) };
    (declare $name:ident Optional $rule:expr) => { $crate::__op_field!(new $name Optional $rule) };
    (declare $name:ident $rule:tt) => { $crate::__op_field!(new $name One $rule) };
    (declare $name:ident $rule:tt $($args:tt)+) => { $crate::__op_field!(new $name One $rule($($args)+)) };
    (new $name:ident $arity:ident $rule:expr) => {{
        #[allow(unused_imports)]
        use $crate::decl::TypeRule::*;
        $crate::decl::Field::new($crate::__op_name!($name), $crate::decl::Arity::$arity, $rule)
    }};
    (type [$rule:expr]) => { &[$crate::Value] };
    (type Optional) => { Option<$crate::Value> };
    (type $rule:tt) => { $crate::Value };
    (slice $name:ident [$rule:expr]) => { $name };
    (slice $name:ident Optional) => { $name.as_slice() };
    (slice $name:ident $rule:tt) => { &[$name] };
    (get $name:ident [$rule:expr] $($list:ident)*) => {
        #[doc = concat!("The `", stringify!($name), "` values.")]
        #[inline]
        pub fn $name(self, ir: &$crate::Ir) -> &[$crate::Value] {
            $crate::__op_field!(values self ir $name $($list)*)
        }
    };
    (get $name:ident Optional $($list:ident)*) => {
        #[doc = concat!("The `", stringify!($name), "` value, if there is one.")]
        #[inline]
        pub fn $name(self, ir: &$crate::Ir) -> Option<$crate::Value> {
            $crate::__op_field!(values self ir $name $($list)*).first().copied()
        }
    };
    (get $name:ident $rule:tt $($list:ident)*) => {
        #[doc = concat!("The `", stringify!($name), "` value.")]
        #[inline]
        pub fn $name(self, ir: &$crate::Ir) -> $crate::Value {
            $crate::__op_field!(values self ir $name $($list)*)[0]
        }
    };
    (values $view:ident $ir:ident $name:ident $names:ident $all:ident $group:ident) => {
        &$view.0.$all($ir)[$view.0.$group($ir, const { $crate::decl::position(Self::$names, stringify!($name)) })]
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __op_attr {
    (default) => {
        None
    };
    (default $text:literal) => {
        Some($text)
    };
    (get $name:ident $ty:ty = $default:literal) => {
        #[doc = concat!("The `", stringify!($name), "` attribute.")]
        #[inline]
        pub fn $name(self, ir: &$crate::Ir) -> <$ty as $crate::decl::AttrType>::Value {
            let attr = self.0.attr(ir, $crate::__op_name!($name));
            attr.and_then(<$ty as $crate::decl::AttrType>::get).expect("a verified op has its attributes")
        }
    };
    (get $name:ident $ty:ty) => {
        #[doc = concat!("The `", stringify!($name), "` attribute, if there is one.")]
        #[inline]
        pub fn $name(self, ir: &$crate::Ir) -> Option<<$ty as $crate::decl::AttrType>::Value> {
            self.0.attr(ir, $crate::__op_name!($name)).and_then(<$ty as $crate::decl::AttrType>::get)
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __op_part {
    (declare $name:ident $arity:ident) => {
        $crate::decl::Field::new($crate::__op_name!($name), $crate::decl::Arity::$arity, $crate::decl::TypeRule::Any)
    };
    (type One) => {
        $crate::Block
    };
    (type Many) => {
        &[$crate::Block]
    };
    (slice $name:ident One) => {
        &[$name]
    };
    (slice $name:ident Many) => {
        $name
    };
    (get $name:ident One $names:ident $all:ident $ty:ident) => {
        #[doc = concat!("The `", stringify!($name), "`.")]
        pub fn $name(self, ir: &$crate::Ir) -> $crate::$ty {
            self.0.$all(ir)[const { $crate::decl::position(Self::$names, stringify!($name)) }]
        }
    };
    (get $name:ident Many $names:ident $all:ident $ty:ident) => {
        #[doc = concat!("The `", stringify!($name), "`.")]
        pub fn $name(self, ir: &$crate::Ir) -> &[$crate::$ty] {
            &self.0.$all(ir)[const { $crate::decl::position(Self::$names, stringify!($name)) }..]
        }
    };
}
