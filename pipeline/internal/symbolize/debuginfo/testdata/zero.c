/* Linked at address 0, where the linker also leaves the DWARF of the functions that it discards. */
volatile int sink;
void before(void) { for (int i = 0; i < 9; i++) sink += sink * i + sink / 3; sink = sink * sink; sink++; }
int kept(void);
void start(void) { sink = kept(); }
int kept(void) { return sink + 1; }
void after(void) { for (int i = 0; i < 7; i++) sink -= sink * i + sink / 5; sink = sink * sink; sink--; }
