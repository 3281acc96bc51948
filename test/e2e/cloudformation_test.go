package e2e

import (
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"sigs.k8s.io/yaml"
)

// cloudFormation answers aws cloudformation deploy for one stack, and creates nothing.
// moto cannot stand in: it ignores DependsOn in a change set.
type cloudFormation struct {
	mu sync.Mutex
	// status is empty until there is a stack. change is CREATE or UPDATE.
	status, change string
}

func (c *cloudFormation) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	action := r.PostFormValue("Action")
	result, err := c.answer(action, r.PostForm)
	if err != nil {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, "<ErrorResponse><Error><Code>ValidationError</Code><Message>%s</Message></Error></ErrorResponse>", html.EscapeString(err.Error()))
		return
	}
	fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult>%s</%[1]sResult></%[1]sResponse>", action, result)
}

func (c *cloudFormation) answer(action string, form url.Values) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch action {
	case "DescribeStacks":
		if c.status == "" {
			return "", fmt.Errorf("Stack with id %s does not exist", form.Get("StackName")) // The AWS CLI looks for these words.
		}
		return "<Stacks><member><StackStatus>" + c.status + "</StackStatus></member></Stacks>", nil
	case "GetTemplateSummary":
		return "<Parameters/>", nil
	case "CreateChangeSet":
		c.change = form.Get("ChangeSetType")
		return "<Id>change</Id>", checkTemplate(form.Get("TemplateBody"), form.Get("Capabilities.member.1"))
	case "DescribeChangeSet":
		return "<Status>CREATE_COMPLETE</Status>", nil
	case "ExecuteChangeSet":
		c.status = c.change + "_COMPLETE"
		return "", nil
	}
	return "", fmt.Errorf("%s is not implemented", action)
}

// checkTemplate refuses what CloudFormation refuses of the command: an empty template, or too weak a capability.
func checkTemplate(body, capability string) error {
	var template struct {
		Resources map[string]struct {
			Properties struct {
				RoleName string `json:"RoleName"`
			} `json:"Properties"`
		} `json:"Resources"`
	}
	if err := yaml.Unmarshal([]byte(body), &template); err != nil || len(template.Resources) == 0 {
		return errors.Join(err, errors.New("the template has no resources"))
	}
	enough := []string{"CAPABILITY_NAMED_IAM", "CAPABILITY_IAM"}
	for _, resource := range template.Resources {
		if resource.Properties.RoleName != "" {
			enough = enough[:1]
		}
	}
	if !slices.Contains(enough, capability) {
		return fmt.Errorf("the template requires one of the capabilities %v", enough)
	}
	return nil
}
