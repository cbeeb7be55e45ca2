TEST_PLUGINS += rtl_bench
rtl_bench_SOURCES := tests/rtl/bench.c tests/rtl/units.cpp
rtl_bench_MISSING := $(RTL_MISSING)

RTL_BENCH_OBJECTS := $(patsubst %,$(RTL_OUT)/%/model.o,shallow_6_2 gf22_4_6_1 table_12_4) \
    $(RTL_OUT)/units/all.o $(RTL_RUNTIME)
rtl_bench_LIBS := $(RTL_BENCH_OBJECTS) $(RTL_RUNTIME_LIBS)
$(BUILD)/tests/rtl_bench.so: $(RTL_BENCH_OBJECTS)

FLAGS_tests/rtl/units.cpp = $(VERILATOR_INCLUDES) -isystem $(RTL_OUT)/units
$(call objects,tests/rtl/units.cpp): $(RTL_OUT)/units/all.cpp

$(RTL_OUT)/units/all.cpp: $(RTL_SOURCES) tests/rtl/units.sv $(VERILATOR)
	$(call step,VERIL,units) $(call verilate,units,--top-module units $(filter %.sv,$^))
$(RTL_OUT)/units/all.o: $(RTL_OUT)/units/all.cpp
	$(call step,CXX,$<) $(CXX) -O0 -w $(VERILATED_FLAGS) -c $< -o $@

# The bench needs few of the packages' constants.
LINT_TARGETS += lint-rtl-units
lint-rtl-units:
	@$(VERILATOR) --lint-only -Wall -Wno-UNUSEDPARAM --top-module units $(RTL_SOURCES) \
	    tests/rtl/units.sv
