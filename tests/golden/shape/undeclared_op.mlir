// FLAGS:
// The dialect admits ops that it does not declare.
%0 = "shape.unknown_shape"() : () -> !shape.shape
