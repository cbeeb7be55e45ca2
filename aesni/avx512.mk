# $(call use_avx512,SOURCES) has those C sources compiled for AVX-512, and gives each a twin that is
# compiled on the vector layer's plain C. $(call plain,SOURCES) puts the twins in their places.

AVX512_FLAGS := -maes -mpclmul -mbmi2 -mvaes -mvpclmulqdq \
    $(addprefix -mavx512,f bw dq vl ifma vbmi vbmi2)
use_avx512 = $(eval AVX512_SOURCES += $(1))$(foreach source,$(1), \
    $(eval FLAGS_$(source) += $(AVX512_FLAGS)) \
    $(eval FLAGS_$(GEN)/plain/$(source) += -maes -mpclmul -msse4.1 -Wno-psabi -O1))

# The twin of cpu.c reports the features that the other twins stand in for.
plain = $(foreach source,$(1), \
    $(if $(filter $(source),aesni/cpu.c $(AVX512_SOURCES)),$(GEN)/plain/)$(source))

$(GEN)/plain/%.c: %.c aesni/avx512.mk
	$(call step,GEN,$@) printf '#define VEC_PLAIN\n#include "%s"\n' $< >$@
.PRECIOUS: $(GEN)/plain/%.c
