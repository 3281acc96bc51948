package argocdserver

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Verdict is a health, or whether something is synced.
type Verdict struct {
	Status  string `json:"status"`
	Message string `json:"message"`
}

// An Application is as much of one as tests look at.
type Application struct {
	metav1.ObjectMeta `json:"metadata"`

	Status struct {
		Sync      Verdict `json:"sync"`
		Health    Verdict `json:"health"`
		Operation struct {
			Phase   string `json:"phase"`
			Message string `json:"message"`
			Retries int    `json:"retryCount"`
		} `json:"operationState"`
		Conditions []Verdict `json:"conditions"`
	} `json:"status"`
}

func (a Application) String() string { return fmt.Sprintf("%s %+v", a.Name, a.Status) }

// Applications returns all of them, by name.
func (s *Server) Applications(ctx context.Context) (map[string]Application, error) {
	var list struct {
		Items []Application `json:"items"`
	}
	err := get(ctx, "applications", &list)
	byName := map[string]Application{}
	for _, a := range list.Items {
		byName[a.Name] = a
	}
	return byName, err
}

// A Node is a resource in an Application's tree.
type Node struct {
	Kind   string  `json:"kind"`
	Name   string  `json:"name"`
	Health Verdict `json:"health"`
}

// Tree returns an Application's resources, and all that they own.
func (s *Server) Tree(ctx context.Context, application string) ([]Node, error) {
	var tree struct {
		Nodes []Node `json:"nodes"`
	}
	err := get(ctx, "applications/"+application+"/resource-tree", &tree)
	return tree.Nodes, err
}
