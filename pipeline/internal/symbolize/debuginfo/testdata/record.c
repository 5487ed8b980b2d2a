struct task {
	int priority;
	char name[16];
};

struct task *volatile running;
