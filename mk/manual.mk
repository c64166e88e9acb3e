# The manual: docs/ and the examples as they are, and three of the docs as manual pages.

DOCS := $(addprefix $(BUILD)/share/doc/slowtrap/, \
    $(wildcard README.md LICENSE docs/*.md docs/*.png) $(filter-out %~ %.pyc,$(call files,examples,*)))
MAN := $(BUILD)/share/man
MANUAL_PAGES := $(MAN)/man1/slowtrap.1 $(MAN)/man3/slowtrap.3 $(MAN)/man5/slowtrap-rules.5

# A command that runs on this machine, for its --help.
HELP_FROM ?= $(if $(CROSS_COMPILE),$(wildcard build/bin/slowtrap),$(BUILD)/bin/slowtrap)

POSSIBLE_PAGES := $(MANUAL_PAGES)
ifeq ($(shell command -v lowdown),)
POSSIBLE_PAGES :=
WHY_NOT_ALL_PAGES := The manual pages were left out: they need lowdown.
else ifeq ($(HELP_FROM),)
POSSIBLE_PAGES := $(filter-out %.1,$(MANUAL_PAGES))
WHY_NOT_ALL_PAGES := slowtrap(1) was left out: it needs a build for this machine too.
endif

.PHONY: manual
manual: $(DOCS) $(POSSIBLE_PAGES)

$(BUILD)/share/doc/slowtrap/%: %
	$(Q)install -D -m 644 $< $@

$(MAN)/man1/slowtrap.1: docs/command.md $(HELP_FROM)
$(MAN)/man1/slowtrap.1: SUMMARY := save the evidence when a call takes too long
$(MAN)/man3/slowtrap.3: docs/probes.md
$(MAN)/man3/slowtrap.3: SUMMARY := latency probes for C and C++
$(MAN)/man5/slowtrap-rules.5: docs/rules.md
$(MAN)/man5/slowtrap-rules.5: SUMMARY := what slowtrap watches, and what it saves

$(MANUAL_PAGES): $(wildcard mk/manual/*) probes/slowtrap.h
	$(call step,MAN)
	$(Q)HELP_FROM=$(HELP_FROM) mk/manual/page $(filter %.md,$^) $(@F) $(VERSION) '$(SUMMARY)' >$@
