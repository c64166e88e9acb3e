# Tools, flags, and how a source becomes an object.

VERSION := $(shell sed -n 's/.*define SLOWTRAP_VERSION "\(.*\)"/\1/p' probes/slowtrap.h)

ifdef CROSS_COMPILE
CC := $(CROSS_COMPILE)gcc
AR := $(CROSS_COMPILE)ar
BUILD ?= build/$(notdir $(CROSS_COMPILE:-=))
endif
# The target's libraries, unless the compiler finds them itself. mk/sysroot makes such a folder.
ifdef SYSROOT
SYSROOT_PATH := $(abspath $(SYSROOT))
SYSROOT_LIB := $(SYSROOT_PATH)/usr/lib/$(shell $(CC) -print-multiarch)
override CC += --sysroot=$(SYSROOT_PATH)
override LDFLAGS += -Wl,-rpath-link,$(SYSROOT_LIB)
PKG_CONFIG ?= PKG_CONFIG_SYSROOT_DIR=$(SYSROOT_PATH) \
    PKG_CONFIG_LIBDIR=$(SYSROOT_LIB)/pkgconfig:$(SYSROOT_PATH)/usr/lib/pkgconfig pkg-config
endif
OBJCOPY ?= $(CROSS_COMPILE)objcopy
READELF ?= $(CROSS_COMPILE)readelf
PKG_CONFIG ?= $(CROSS_COMPILE)pkg-config

# SANITIZE=address or SANITIZE=thread instruments the command and the C tests. The libraries stay
# plain, so that they can still be preloaded into any program.
SANITIZERS_address := address,undefined
SANITIZERS_thread := thread
ifdef SANITIZE
BUILD ?= build/$(SANITIZE)
SANITIZER_FLAGS := -fno-omit-frame-pointer -fno-sanitize-recover=all \
    -fsanitize=$(or $(SANITIZERS_$(SANITIZE)),$(error SANITIZE must be address or thread))
endif

BUILD ?= build
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wconversion -Wstrict-prototypes
TEST_WARNINGS := -Wall -Wextra
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64
INCLUDES = -I. -I$(BUILD)/generated

# V=1 shows whole commands.
Q := $(if $(V),,@)
IS_SILENT := $(findstring s,$(firstword -$(MAKEFLAGS)))
step = @mkdir -p $(@D) $(if $(V)$(IS_SILENT),,&& printf '  %-5s %s\n' $(1) $(or $(2),$@))

# For the targets that do everything: every core, unless the user chose.
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

# $(call files,FOLDERS,PATTERN): the matching files, at any depth.
files = $(sort $(foreach folder,$(wildcard $(1)),$(shell find $(folder) -type f -name '$(2)')))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

COMPILE = $(CC) $(LANGUAGE) $(INCLUDES) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -pthread -Wl,--as-needed,--build-id,-z,relro,-z,now

$(BUILD)/obj/%.o: %.c
	$(call step,CC,$<)
	$(Q)$(COMPILE) $(SANITIZER_FLAGS) -c $< -o $@

$(BUILD)/%.a:
	$(call step,AR)
	$(Q)$(RM) $@ && $(AR) rcs $@ $^
