# The slowtrap command.

MONITOR_SOURCES := $(call files,cli triggers tracker/common,*.c)
MONITOR_PACKAGES := jansson libdw libelf libunwind-generic libmicrohttpd ncursesw
MONITOR_LIBS = $(shell $(PKG_CONFIG) --libs $(MONITOR_PACKAGES)) -liberty -lm

.PHONY: command
command: $(BUILD)/slowtrap

$(BUILD)/bin/slowtrap: $(call objects,$(MONITOR_SOURCES))
	$(call step,LD)
	$(Q)$(LINK) $(SANITIZER_FLAGS) $^ $(MONITOR_LIBS) -o $@

$(BUILD)/slowtrap: $(BUILD)/bin/slowtrap
	$(Q)ln -sf bin/slowtrap $@
