package proxy

import (
	"os"
	"path/filepath"
	"regexp"
)

// Environment is where a program would look for its providers.
type Environment struct {
	// Get is like [os.Getenv].
	Get func(name string) string
	// Folders are the absolute paths in and above which it may look for a .env file.
	Folders []string
}

// dotenvFiles are those that python-dotenv, Node's dotenv, Bun and Next.js load.
var dotenvFiles = []string{".env", ".env.local", ".env.development", ".env.development.local", ".env.production", ".env.production.local"}

// namesInFiles returns the variables to which such files give a value. The values are not
// taken, since the program may never load the file.
func (e Environment) namesInFiles() (names []string) {
	seen := map[string]bool{}
	for _, start := range e.Folders {
		// The root is its own parent.
		for folder := start; !seen[folder]; folder = filepath.Dir(folder) {
			seen[folder] = true
			for _, file := range dotenvFiles {
				names = append(names, namesIn(filepath.Join(folder, file))...)
			}
		}
	}
	return names
}

var assignment = regexp.MustCompile(`(?m)^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*[=:][ \t]*["']?[^\s"'#]`)

func namesIn(path string) (names []string) {
	// Some secret managers make it a pipe, which only the program is to read.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	text, _ := os.ReadFile(path) // then the program cannot read it either
	for _, found := range assignment.FindAllSubmatch(text, -1) {
		names = append(names, string(found[1]))
	}
	return names
}
