extern void *volatile running;

int main(void) { return running != 0; }
