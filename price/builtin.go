package price

import (
	"embed"
	"encoding/json"
	"errors"
	"sync"
)

//go:generate ../scripts/prices

// builtinFiles has the list of providers, and a file of models for each. Most programs need only one or two of those.
//
//go:embed builtin
var builtinFiles embed.FS

type datedProviders struct {
	Date      day
	Providers providers
}

var builtinList = sync.OnceValue(func() datedProviders {
	list := readBuiltin[datedProviders]("providers")
	for i := range list.Providers {
		p := &list.Providers[i]
		p.builtinModels = sync.OnceValue(func() []model { return readBuiltin[[]model](p.ID) })
	}
	return list
})

func readBuiltin[T datedProviders | []model](name string) (content T) {
	text, err := builtinFiles.ReadFile("builtin/" + name + ".json")
	if err := errors.Join(err, json.Unmarshal(text, &content)); err != nil {
		panic(err) // a test reads the same files
	}
	return content
}
