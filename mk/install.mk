# The command finds lib/slowtrap/ relative to itself, so only the prefix can be chosen.

PREFIX ?= /usr/local
DESTINATION = $(DESTDIR)$(PREFIX)

INSTALLED_DATA := $(HEADERS) $(FAMILY_LIBRARIES) $(filter-out %/libslowtrap.so,$(LIBRARIES)) \
    $(STATIC_FAMILY) $(BUILD)/lib/pkgconfig/slowtrap.pc

host: $(BUILD)/lib/pkgconfig/slowtrap.pc

$(BUILD)/lib/pkgconfig/slowtrap.pc: probes/slowtrap.pc.in probes/slowtrap.h
	$(call step,GEN)
	$(Q)sed 's/@VERSION@/$(VERSION)/; s/@HOST_LIBS@/$(HOST_LIBS)/' $< >$@

.PHONY: install
install: all
	$(Q)install -D -m 755 $(BUILD)/bin/slowtrap "$(DESTINATION)/bin/slowtrap"
	$(Q)install -D -m 755 $(REPLAY_WORKER) "$(DESTINATION)/lib/slowtrap/slowtrap-replay"
	$(Q)for file in $(INSTALLED_DATA:$(BUILD)/%=%); do \
	    install -D -m 644 $(BUILD)/$$file "$(DESTINATION)/$$file" || exit; \
	done
	$(Q)ln -sf $(SONAME) "$(DESTINATION)/lib/libslowtrap.so"
	$(Q)sed 's|@PREFIX@|$(PREFIX)|' cli/slowtrap.service.in | \
	    install -D -m 644 /dev/stdin "$(DESTINATION)/lib/systemd/system/slowtrap.service"
	$(Q)install -D -m 644 -t "$(DESTINATION)/share/slowtrap" triggers/rules/rules.schema.json
	@echo "Installed into $(DESTINATION)"
# The loader finds a new library in /usr/local/lib only through its cache.
ifeq ($(DESTDIR)$(PREFIX),/usr/local)
	$(Q)if [ "$$(id -u)" = 0 ]; then /sbin/ldconfig; fi
endif
