BUILD ?= build
CFLAGS ?= -O2 -g
PACKAGES := jansson libdw libelf libunwind-generic
ALL_CFLAGS := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I. -Wall -Wextra -Wconversion -MMD -MP $(CFLAGS)
MONITOR_LIBS := $(shell pkg-config --libs $(PACKAGES)) -liberty -lm

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
HOST := $(call objects,$(wildcard tracker/*.c tracker/*/*.c probes/*.c))
TRIGGERS := $(call objects,$(wildcard triggers/*.c triggers/*/*.c tracker/common/*.c))
CLI := $(call objects,$(wildcard cli/*.c cli/*/*.c))

all: $(BUILD)/bin/slowtrap $(BUILD)/lib/libslowtrap.so

$(HOST): ALL_CFLAGS += -fPIC -fvisibility=hidden -fno-plt

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -c $< -o $@

$(BUILD)/lib/libslowtrap.so: $(HOST)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -shared -Wl,-z,now,-z,nodelete,-soname,libslowtrap.so.0 $^ -lurcu-cds -o $@.0
	ln -sf libslowtrap.so.0 $@

$(BUILD)/obj/triggers.a: $(TRIGGERS)
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/bin/slowtrap: $(CLI) $(BUILD)/obj/triggers.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $^ $(MONITOR_LIBS) -o $@

$(BUILD)/tests/unit/%: tests/unit/%.c $(BUILD)/obj/triggers.a
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -Wno-conversion $< $(BUILD)/obj/triggers.a $(MONITOR_LIBS) -lcmocka -o $@

-include $(HOST:.o=.d) $(TRIGGERS:.o=.d) $(CLI:.o=.d)
