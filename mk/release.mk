# The source archive, the Debian packages, and the record of what a release promises.

ARCHIVE := $(BUILD)/slowtrap-$(VERSION).tar.gz

# What git tracks. In an unpacked archive, all but what a build or a run leaves.
LIST_SOURCES := if [ -e .git ]; then git ls-files -z; else \
    find . \( -path ./build -o -path ./$(BUILD) -o -path ./slowtrap-out -o -name __pycache__ \) \
        -prune -o ! -type d -printf '%P\0' | LC_ALL=C sort -z; fi

.PHONY: dist deb freeze
dist:
	@mkdir -p $(BUILD)
	$(Q)$(LIST_SOURCES) >$(BUILD)/sources
	$(Q)tar --create --gzip --file $(ARCHIVE) --owner=0 --group=0 --numeric-owner --mode=go=u-w \
	    --transform 's,^,slowtrap-$(VERSION)/,S' --null --files-from $(BUILD)/sources
	@echo "Wrote $(ARCHIVE)"

deb:
	@mk/packages install build deb
	@$(RM) -r $(BUILD)/deb
	@$(MAKE) $(JOBS) install PREFIX=/usr DESTDIR=$(BUILD)/deb/debian/slowtrap
	$(Q)STRIP=$(CROSS_COMPILE)strip mk/debian/pack $(BUILD)/deb $(VERSION) $$($(CC) -dumpmachine)

freeze:
	@$(MAKE) $(JOBS) host command
	$(Q)SLOWTRAP_BUILD=$(BUILD) PYTHONPATH=tests /usr/bin/python3 -B -m compatibility.freeze $(VERSION)
