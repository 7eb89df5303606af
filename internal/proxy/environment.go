package proxy

import (
	"io/fs"
	"regexp"
)

// Environment is where a program would look for its providers.
type Environment struct {
	// Get is like [os.Getenv].
	Get func(name string) string
	// Folder is the program's working folder.
	Folder fs.FS
}

// dotenvFiles are those that python-dotenv, Node's dotenv, Bun and Next.js load.
var dotenvFiles = []string{".env", ".env.local", ".env.development", ".env.development.local", ".env.production", ".env.production.local"}

var assignment = regexp.MustCompile(`(?m)^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*[=:][ \t]*["']?[^\s"'#]`)

// namesInFiles returns the variables to which such files give a value. The values are not
// taken, since the program may never load the file.
func (e Environment) namesInFiles() (names []string) {
	for _, file := range dotenvFiles {
		// Some secret managers make it a pipe, which only the program is to read.
		if info, err := fs.Stat(e.Folder, file); err != nil || !info.Mode().IsRegular() {
			continue
		}
		text, _ := fs.ReadFile(e.Folder, file) // then the program cannot read it either
		for _, found := range assignment.FindAllSubmatch(text, -1) {
			names = append(names, string(found[1]))
		}
	}
	return names
}
