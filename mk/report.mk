# The page of `slowtrap report`: joined into one file and compiled into the command, and linted.

PAGE := cli/report/page
PAGE_SCRIPTS := $(call files,$(PAGE),*.js)

$(BUILD)/generated/report.js: $(PAGE_SCRIPTS)
	$(call step,GEN)
	$(Q)cat $^ >$@

$(BUILD)/generated/report.html: $(PAGE)/page.html $(PAGE)/style.css $(BUILD)/generated/report.js
	$(call step,GEN)
	$(Q)sed -e '/^<style>/r $(word 2,$^)' -e '/^<script>/r $(word 3,$^)' $< >$@

$(BUILD)/generated/report_page.inc: $(BUILD)/generated/report.html
	$(call step,GEN)
	$(Q)od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@

$(BUILD)/obj/cli/report/page.o $(BUILD)/obj/lint/cli/report/page.ok: \
    $(BUILD)/generated/report_page.inc

# Debian's Node.js looks in /usr/share/nodejs by itself; other builds do not.
$(BUILD)/obj/lint/$(PAGE).stamp: $(call files,$(PAGE),*) mk/check-css
	$(call step,LINT,$(PAGE))
	$(Q)tidy -quiet -errors --drop-empty-elements no $(PAGE)/page.html
	$(Q)NODE_PATH=/usr/share/nodejs mk/check-css $(PAGE)/style.css
	$(Q)clang-format --dry-run --Werror $(PAGE_SCRIPTS)
	$(Q)tsc --project $(PAGE)
	$(Q)touch $@

.PHONY: lint-page
lint-page: $(BUILD)/obj/lint/$(PAGE).stamp
