# The examples, built as a user would: against the public header and the shared library.

EXAMPLES := $(patsubst %.c,$(BUILD)/%,$(wildcard examples/*.c))
DEMO_OUT := $(BUILD)/demo-out
# The slow jn(), even if an interrupt has held up another call for longer.
DEMO_SHOWN := $$(ls -d $(DEMO_OUT)/*/reproduce.c $(DEMO_OUT)/stats.json 2>/dev/null | head -n 1 | xargs dirname)

$(BUILD)/examples/%: examples/%.c $(HEADERS) $(BUILD)/lib/libslowtrap.so
	$(call step,CC,$<)
	$(Q)$(LINK) $(LANGUAGE) $(WARNINGS) -g -I$(BUILD)/include $< -L$(BUILD)/lib -lslowtrap -lm \
	    -Wl,-rpath,'$$ORIGIN/../lib' -o $@

.PHONY: examples demo
examples: $(EXAMPLES)

demo:
	@mk/packages install build
	@$(MAKE) $(JOBS) host command examples
	@$(RM) -r $(DEMO_OUT)
	$(BUILD)/slowtrap run -r examples/servo_loop.json -o $(DEMO_OUT) -- $(BUILD)/examples/servo_loop
	@echo
	@$(BUILD)/slowtrap show $(DEMO_SHOWN)
	@$(BUILD)/slowtrap show $(DEMO_SHOWN) | \
	    sed -n '/^  cause /,/^  [a-z]/{ s/^  cause  /\nVerdict: /; /^  [a-z]/!p; }'
