# Turns what the folders declare into rules. A folder's .mk may add to:
#
#   BACKENDS            NAME gives $(BUILD)/lib/cipherbed/NAME.so and `make backend-NAME`
#   PROGRAMS            NAME gives $(BUILD)/bin/NAME
#   TEST_PROGRAMS       NAME gives $(BUILD)/tests/NAME
#   TEST_PLUGINS        NAME gives $(BUILD)/tests/NAME.so
#   MODULES             NAME is linked by the folder's own rule, and compiled and linted by these
#   TARGETS             any other file that `make` should build; TEST_TARGETS for `make test`
#   GENERATED           generated headers, which must exist before anything is compiled
#
# and describe each NAME with:
#
#   NAME_SOURCES        .c, .cpp and .S files; generated ones lie under $(GEN)
#   NAME_LIBS           linker arguments; those that are files under $(BUILD) are built first
#   NAME_MISSING        if not empty, why it cannot be built. `cipherbed list` shows a backend's,
#   NAME_FIX            with this remedy.
#
# FLAGS_path/to/file.c and FLAGS_path/to/folder/ hold extra compiler flags. mk/setup.mk and
# mk/lint.mk list the variables for packages and linters.

BACKEND_DIR := $(BUILD)/lib/cipherbed
buildable = $(foreach name,$(1),$(if $($(name)_MISSING),,$(name)))
flags_for = $(COMMON_FLAGS) $(CPPFLAGS) $(FLAGS_$(dir $(1))) $(FLAGS_$(1))
link_inputs = $(call objects,$($(1)_SOURCES)) $(filter $(BUILD)/%,$($(1)_LIBS))
link = $(if $(filter %.cpp,$($(1)_SOURCES)),$(CXX),$(CC)) $(SANITIZERS) $(LDFLAGS) -o $@ \
    $(call objects,$($(1)_SOURCES)) $($(1)_LIBS) -Wl,-z,noexecstack
SHARED := -shared $(if $(SANITIZE),,-Wl,-z,defs)

BUILT_BACKENDS := $(call buildable,$(BACKENDS))
BUILT_PROGRAMS := $(call buildable,$(PROGRAMS))
BUILT_TEST_PROGRAMS := $(call buildable,$(TEST_PROGRAMS))
BUILT_TEST_PLUGINS := $(call buildable,$(TEST_PLUGINS))
ALL_SOURCES := $(sort $(foreach name,library $(call buildable,$(MODULES)) $(BUILT_BACKENDS) $(BUILT_PROGRAMS) \
    $(BUILT_TEST_PROGRAMS) $(BUILT_TEST_PLUGINS),$($(name)_SOURCES)))

COMPILED := $(BUILT_PROGRAMS:%=$(BUILD)/bin/%) $(BACKENDS:%=backend-%) $(TARGETS)
ESSENTIAL := $(filter $(CIPHERBED) $(CIPHERBED)-worker $(LIBRARY) backend-$(ORACLE),$(COMPILED))

.PHONY: compile salvage backends test-programs FORCE $(BACKENDS:%=backend-%)
compile: $(COMPILED) ## build, installing nothing
	@$(foreach name,$(PROGRAMS),$(if $($(name)_MISSING), \
	    echo $(call quote,$(name) was not built: $($(name)_MISSING). Fix: $($(name)_FIX)) >&2;)) :
salvage: $(ESSENTIAL)
	+@MAKE=$(call quote,$(MAKE)) mk/salvage $(BACKEND_DIR) $(filter-out $(ESSENTIAL),$(COMPILED))
backends: $(BACKENDS:%=backend-%)
test-programs: $(BUILT_TEST_PROGRAMS:%=$(BUILD)/tests/%) \
    $(BUILT_TEST_PLUGINS:%=$(BUILD)/tests/%.so) $(TEST_TARGETS)

$(BUILT_BACKENDS:%=backend-%): backend-%: $(BACKEND_DIR)/%.so
	@rm -f $(BACKEND_DIR)/$*.unavailable
$(patsubst %,backend-%,$(filter-out $(BUILT_BACKENDS),$(BACKENDS))): backend-%:
	@mkdir -p $(BACKEND_DIR) && rm -f $(BACKEND_DIR)/$*.so
	@printf '%s\n' $(call quote,$(strip $($*_MISSING))) $(call quote,$(strip $($*_FIX))) \
	    >$(BACKEND_DIR)/$*.unavailable

$(BUILT_BACKENDS:%=$(BACKEND_DIR)/%.so): $(BACKEND_DIR)/%.so: $$(call link_inputs,$$*)
	$(call step,LINK,$@) $(call link,$*) $(SHARED)
$(BUILT_TEST_PLUGINS:%=$(BUILD)/tests/%.so): $(BUILD)/tests/%.so: $$(call link_inputs,$$*)
	$(call step,LINK,$@) $(call link,$*) $(SHARED)
$(BUILT_PROGRAMS:%=$(BUILD)/bin/%): $(BUILD)/bin/%: $$(call link_inputs,$$*)
	$(call step,LINK,$@) $(call link,$*)
$(BUILT_TEST_PROGRAMS:%=$(BUILD)/tests/%): $(BUILD)/tests/%: $$(call link_inputs,$$*)
	$(call step,LINK,$@) $(call link,$*)

# Rewritten only when the text changes, so that a change of flags rebuilds and nothing else does.
write_if_changed = mkdir -p $(@D) && printf '%s\n' $(1) >$@.new && \
    if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi
$(BUILD)/obj/flags: FORCE
	@$(call write_if_changed,$(call quote,$(CC) $(CPPFLAGS) $(CFLAGS) $(SANITIZERS) $(LDFLAGS)))

$(BUILD)/obj/%.c.o: %.c $(BUILD)/obj/flags | $(GENERATED)
	$(call step,CC,$<) $(CC) $(C_LANGUAGE) $(CFLAGS) $(SANITIZERS) $(call flags_for,$<) \
	    -MMD -MP -c $< -o $@
$(BUILD)/obj/%.cpp.o: %.cpp $(BUILD)/obj/flags | $(GENERATED)
	$(call step,CXX,$<) $(CXX) $(CXX_LANGUAGE) $(CXXFLAGS) $(SANITIZERS) $(call flags_for,$<) \
	    -MMD -MP -c $< -o $@
$(BUILD)/obj/%.S.o: %.S $(BUILD)/obj/flags | $(GENERATED)
	$(call step,AS,$<) $(CC) $(call flags_for,$<) -MMD -MP -c $< -o $@

-include $(patsubst %.o,%.d,$(call objects,$(ALL_SOURCES)))
