# Read after the Makefile: writes every include and -D option that it has, for clang-tidy.
lint_variables = $(sort $(filter %CPPFLAGS %_CFLAGS,$(.VARIABLES)))
lint_options = $(filter -I% -isystem% -D%,$(foreach name,$(lint_variables),$($(name))))

.PHONY: lint-flags
lint-flags: $(BUILT_SOURCES)
	printf '%s\n' -std=c11 -includeconfig.h $(DEFS) $(DEFAULT_INCLUDES) $(lint_options) | \
	    awk '!seen[$$0]++' >compile_flags.txt
