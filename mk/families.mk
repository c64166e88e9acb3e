# One preload library for each folder in probes/families/.

FAMILIES := $(patsubst probes/families/%/,%,$(sort $(dir $(wildcard probes/families/*/*.c))))
FAMILY_LIBRARIES := $(FAMILIES:%=$(BUILD)/lib/slowtrap/libslowtrap-%.so)
GENERATED_HEADERS := $(patsubst %,$(BUILD)/generated/%/versions.h,libc $(FAMILIES))

# The library whose functions a family wraps, if it is not libc.
WRAPPED_libm := libm.so.6
wrapped = $(or $(WRAPPED_$(1)),libc.so.6)
wrapped_path = $(shell $(CC) $(CFLAGS) -print-file-name=$(call wrapped,$(1)))

family_objects = $(call host_objects,$(wildcard probes/families/*.c probes/families/$(1)/*.c \
    tracker/arch/*.c))

host: $(FAMILY_LIBRARIES)

# A wrapper must leave by a tail jump, whatever CFLAGS says.
$(BUILD)/obj/pic/probes/families/%.o: HOST_CFLAGS += -O2
$(foreach family,$(FAMILIES),$(call family_objects,$(family))): | $(GENERATED_HEADERS)

.SECONDEXPANSION:

$(BUILD)/generated/%/versions.h $(BUILD)/generated/%/versions.map: mk/symbol-versions \
        $$(call wrapped_path,$$*)
	$(call step,GEN,$(@D)/versions.h)
	$(Q)READELF=$(READELF) $^ $(@D)

# The wrapped library is needed by name, so that it is there for a plugin opened with RTLD_LOCAL.
$(BUILD)/lib/slowtrap/libslowtrap-%.so: $$(call family_objects,$$*) $(BUILD)/lib/$(SONAME) \
        $(BUILD)/generated/%/versions.map
	$(call step,LD)
	$(Q)$(LINK_SHARED) $(filter-out %.map,$^) -Wl,--version-script,$(filter %.map,$^) \
	    -Wl,-rpath,'$$ORIGIN/..',--no-as-needed -l:$(call wrapped,$*) -o $@

# The libm family for static programs. Its pkg-config file wraps all that the archive defines.
STATIC_FAMILY := $(BUILD)/lib/libslowtrap-libm.a $(BUILD)/lib/pkgconfig/slowtrap-libm.pc

host: $(STATIC_FAMILY)

$(BUILD)/obj/pic/probes/static/libm.o: HOST_CFLAGS += -O2
$(BUILD)/obj/pic/probes/static/libm.o: | $(GENERATED_HEADERS)
$(BUILD)/lib/libslowtrap-libm.a: $(BUILD)/obj/pic/probes/static/libm.o

$(BUILD)/lib/pkgconfig/slowtrap-libm.pc: probes/static/slowtrap-libm.pc.in \
        $(BUILD)/obj/pic/probes/static/libm.o
	$(call step,GEN)
	$(Q)wraps=$$($(READELF) --syms --wide $(word 2,$^) | \
	    sed -n 's/.* __wrap_\([a-z0-9_]*\)$$/,--wrap=\1/p' | sort | tr -d '\n') && \
	    sed "s/@VERSION@/$(VERSION)/; s/@WRAPS@/$$wraps/" $< >$@
