// SPDX-License-Identifier: GPL-2.0-only
/*
 * Debian 13's libelf.a calls two functions that it does not contain, so a static link with libbpf
 * fails. They set up and free the tree of elf_getdata_rawchunk(), which starts zeroed and which
 * libbpf never uses. So they need do nothing. They are weak, and give way to a library's own.
 */

void eu_search_tree_init(void *tree);
void eu_search_tree_fini(void *tree, void (*free_node)(void *));

__attribute__((weak)) void eu_search_tree_init(void *tree __attribute__((unused)))
{
}

__attribute__((weak)) void eu_search_tree_fini(void *tree __attribute__((unused)),
					       void (*free_node)(void *) __attribute__((unused)))
{
}
