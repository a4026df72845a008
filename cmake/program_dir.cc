// Tells Fitmill's libraries where its helper programs are installed. See own_program.
extern "C" const char* fitmill_program_dir() { return FITMILL_INSTALLED_HELPERS; }
