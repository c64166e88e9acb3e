# The examples, built as a user would: against the public header and the shared library.

EXAMPLES := $(patsubst %.c,$(BUILD)/%,$(wildcard examples/*.c))
DEMO_OUT := $(BUILD)/demo-out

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
	$(BUILD)/slowtrap show $(DEMO_OUT)
