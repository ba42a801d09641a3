// FLAGS:
func.func private @"a\FF\C3\A9"() attributes {"k\80" = @"a\FF\C3\A9"}
