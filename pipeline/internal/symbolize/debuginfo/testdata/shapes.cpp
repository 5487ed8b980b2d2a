// Templates, lambdas and exceptions, which the optimiser inlines several deep and moves to cold parts.
#include <algorithm>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

volatile int sink;

namespace geo {
struct Box {
	int side;
	int area() const { return side * side + sink; }
};
static int checked(int x) {
	if (x < 0) throw std::runtime_error("negative");
	return x + sink;
}
}

int main(int argc, char **argv) {
	std::vector<geo::Box> boxes;
	std::map<std::string, int> areas;
	for (int i = 0; i < 50; i++) boxes.push_back({geo::checked(i * argc % 7)});
	std::sort(boxes.begin(), boxes.end(), [](geo::Box a, geo::Box b) { return a.area() < b.area(); });
	for (auto box : boxes) areas[argv[0] + std::to_string(box.side)] += box.area();
	return areas.empty();
}
