// The whole simulation is in a shared library.

int run_bare_simulation(int argc, char** argv);

int main(int argc, char** argv) { return run_bare_simulation(argc, argv); }
