// FLAGS: --allow-unregistered-dialect
// An id is one attribute wherever it stands, also behind an alias. In a string it is only text.
#unit = #other.unit<id = distinct[7]<>, "distinct[3]<>">
module attributes {x.a = distinct[3]<>, x.b = #other.scope<#unit, distinct[3]<> , nondistinct[7]<>>, x.c = distinct[7]<>} {}
