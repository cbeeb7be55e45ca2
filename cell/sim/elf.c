/* Loads 32-bit big-endian ELF executables. A file that is refused leaves the SPU as it was. */
#include <elf.h>
#include <string.h>

#include "cell/sim/blocks.h"

#define FIELD(bytes, type, member)                                                                 \
    number((bytes) + offsetof(type, member), sizeof((type *)0)->member)

struct image {
    const uint8_t *bytes;
    size_t len;
};

static uint32_t number(const uint8_t *bytes, size_t size) {
    uint32_t value = 0;
    for (size_t i = 0; i < size; i++) {
        value = value << 8 | bytes[i];
    }
    return value;
}

/* NULL unless the whole range is in the file. */
static const uint8_t *range(struct image image, uint64_t offset, uint64_t len) {
    return offset + len <= image.len ? image.bytes + offset : NULL;
}

static bool check_header(spusim *machine, struct image image) {
    const uint8_t *header = image.bytes;
    if (image.len < SELFMAG || memcmp(header, ELFMAG, SELFMAG) != 0) {
        return spusim_fail(machine, "not an ELF file");
    }
    if (image.len < sizeof(Elf32_Ehdr)) {
        return spusim_fail(machine, "the ELF header is cut short");
    }
    if (header[EI_CLASS] != ELFCLASS32 || header[EI_DATA] != ELFDATA2MSB ||
        FIELD(header, Elf32_Ehdr, e_machine) != EM_SPU) {
        return spusim_fail(machine, "an ELF file for another processor than the SPU");
    }
    if (FIELD(header, Elf32_Ehdr, e_type) != ET_EXEC) {
        return spusim_fail(machine, "not an executable: link it first");
    }
    uint32_t entry = FIELD(header, Elf32_Ehdr, e_entry);
    if (entry % 4 || entry >= SPUSIM_STORE_BYTES) {
        return spusim_fail(machine, "the entry point 0x%x is not a word of the local store", entry);
    }
    return true;
}

/* Checks the segments, and copies them too if `store` is not NULL. */
static bool read_segments(spusim *machine, struct image image, uint8_t *store) {
    uint32_t count = FIELD(image.bytes, Elf32_Ehdr, e_phnum), loaded = 0;
    const uint8_t *segment =
        range(image, FIELD(image.bytes, Elf32_Ehdr, e_phoff), count * sizeof(Elf32_Phdr));
    if (!segment || (count && FIELD(image.bytes, Elf32_Ehdr, e_phentsize) != sizeof(Elf32_Phdr))) {
        return spusim_fail(machine, "the ELF program headers are cut short or malformed");
    }
    uint64_t total = 0;
    for (uint32_t i = 0; i < count; i++, segment += sizeof(Elf32_Phdr)) {
        if (FIELD(segment, Elf32_Phdr, p_type) != PT_LOAD) {
            continue;
        }
        uint32_t address = FIELD(segment, Elf32_Phdr, p_vaddr);
        uint32_t len = FIELD(segment, Elf32_Phdr, p_filesz);
        uint32_t size = FIELD(segment, Elf32_Phdr, p_memsz);
        const uint8_t *contents = range(image, len ? FIELD(segment, Elf32_Phdr, p_offset) : 0, len);
        if (!contents || len > size) {
            return spusim_fail(machine, "the segment at 0x%05x is cut short or malformed", address);
        }
        total += size;
        if ((uint64_t)address + size > SPUSIM_STORE_BYTES || total > SPUSIM_STORE_BYTES) {
            return spusim_fail(
                machine, "the segment at 0x%05x, of %u bytes, does not fit the 256 KiB local store",
                address, size);
        }
        if (store) {
            memcpy(store + address, contents, len);
        }
        loaded++;
    }
    return loaded || spusim_fail(machine, "the ELF file has no segment to load");
}

static bool section_contents(struct image image, const uint8_t *section, struct image *contents) {
    contents->len = FIELD(section, Elf32_Shdr, sh_size);
    contents->bytes = range(image, FIELD(section, Elf32_Shdr, sh_offset), contents->len);
    return contents->bytes;
}

/* A stripped file leaves both empty. */
static bool find_symbol_table(struct image image, struct image *table, struct image *names) {
    uint32_t count = FIELD(image.bytes, Elf32_Ehdr, e_shnum);
    const uint8_t *sections =
        range(image, FIELD(image.bytes, Elf32_Ehdr, e_shoff), count * sizeof(Elf32_Shdr));
    *table = *names = (struct image){image.bytes, 0};
    for (uint32_t i = 0; sections && i < count; i++) {
        const uint8_t *section = sections + i * sizeof(Elf32_Shdr);
        if (FIELD(section, Elf32_Shdr, sh_type) == SHT_SYMTAB) {
            uint32_t link = FIELD(section, Elf32_Shdr, sh_link);
            return link < count && section_contents(image, section, table) &&
                   section_contents(image, sections + link * sizeof(Elf32_Shdr), names);
        }
    }
    return sections || !count;
}

static bool read_symbols(spusim *machine, struct image image, struct symbols *symbols) {
    struct image table, names;
    if (!find_symbol_table(image, &table, &names)) {
        return spusim_fail(machine, "the ELF sections are cut short or malformed");
    }
    size_t count = table.len / sizeof(Elf32_Sym);
    if (!spusim_symbols_init(symbols, count, names.len)) {
        return spusim_fail(machine, "out of memory");
    }
    memcpy(symbols->names, names.bytes, names.len);
    for (size_t i = 0; i < count; i++) {
        const uint8_t *entry = table.bytes + i * sizeof(Elf32_Sym);
        uint32_t name = FIELD(entry, Elf32_Sym, st_name),
                 address = FIELD(entry, Elf32_Sym, st_value);
        if (name >= names.len || FIELD(entry, Elf32_Sym, st_shndx) == SHN_UNDEF) {
            continue;
        }
        symbols->all[symbols->count++] = (struct symbol){symbols->names + name, address};
        if (ELF32_ST_TYPE(FIELD(entry, Elf32_Sym, st_info)) == STT_FUNC &&
            address < SPUSIM_STORE_BYTES) {
            symbols->functions[symbols->function_count++] =
                (struct spusim_function){.name = symbols->names + name,
                                         .address = address,
                                         .size = FIELD(entry, Elf32_Sym, st_size)};
        }
    }
    spusim_symbols_sort(symbols);
    return true;
}

bool spusim_load(spusim *machine, unsigned spu, const void *elf, size_t len) {
    struct image image = {elf, len};
    struct symbols symbols = {0};
    if (!check_header(machine, image) || !read_segments(machine, image, NULL) ||
        !read_symbols(machine, image, &symbols)) {
        return false;
    }
    spusim_reset(machine, machine->spus[spu], symbols);
    spusim_start(machine, spu, FIELD(image.bytes, Elf32_Ehdr, e_entry));
    return read_segments(machine, image, machine->spus[spu]->core.store);
}
