# The test suites.

PYTEST ?= /usr/bin/python3 -m pytest

UNIT_SOURCES := $(wildcard tests/unit/test_*.c)
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
STRESS_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/stress/*.c))
TEST_SUPPORT := $(filter-out $(UNIT_SOURCES),$(call files,tests/unit tests/support,*.c))

# A C test takes what it needs from these archives, internal functions included.
TEST_ARCHIVES := $(addprefix $(BUILD)/obj/,support.a monitor.a host.a)
$(BUILD)/obj/support.a: $(call objects,$(TEST_SUPPORT))
$(BUILD)/obj/monitor.a: $(call objects,$(filter-out cli/main.c,$(MONITOR_SOURCES)))
$(BUILD)/obj/host.a: $(call objects,$(HOST_SOURCES))

$(BUILD)/obj/tests/%.o: WARNINGS := -Wall -Wextra

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(TEST_ARCHIVES)
	$(call step,LD)
	$(Q)$(LINK) $(SANITIZER_FLAGS) $^ $(MONITOR_LIBS) $(HOST_LIBS) -lcmocka -o $@

.PHONY: test-e2e
test-e2e: all
	SLOWTRAP_BUILD=$(BUILD) $(PYTEST) -m 'not third_party'
