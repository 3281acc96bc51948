package join

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadcluster"
)

const instanceID, address, zone = "i-0123456789abcdef0", "10.0.0.10", awssim.DefaultRegion + "a"

// A cloud is what one instance sees of AWS: its metadata, itself in EC2, and objects by their path.
type cloud struct {
	*httptest.Server

	paths sync.Map
}

func newCloud(t *testing.T) *cloud {
	t.Helper()
	c := &cloud{}
	document, _ := json.Marshal(map[string]string{
		"instanceId": instanceID, "instanceType": "m6i.large", "privateIp": address,
		"accountId": awssim.DefaultAccount, "region": awssim.DefaultRegion, "availabilityZone": zone,
	})
	credentials, _ := json.Marshal(map[string]string{
		"Code": "Success", "AccessKeyId": workloadcluster.MachineAccessKey, "SecretAccessKey": workloadcluster.MachineSecretKey,
		"Token": "session", "Expiration": "2099-01-01T00:00:00Z",
	})
	for path, text := range map[string]string{
		"api/token":                               "token",
		"dynamic/instance-identity/document":      string(document),
		"meta-data/hostname":                      workloadcluster.MachineName,
		"meta-data/iam/security-credentials":      "node",
		"meta-data/iam/security-credentials/node": string(credentials),
		"meta-data/instance-id":                   instanceID,
		"meta-data/local-ipv4":                    address,
		"meta-data/mac":                           "02:00:00:00:00:01",
		"meta-data/placement/availability-zone":   zone,
		"meta-data/services/domain":               "amazonaws.com",
	} {
		c.serve("/latest/"+path, []byte(text))
	}
	// EC2 is asked only for the instance's name.
	c.serve("", fmt.Appendf(nil, "<DescribeInstancesResponse><reservationSet><item><instancesSet><item><instanceId>%s</instanceId>"+
		"<privateDnsName>%s</privateDnsName></item></instancesSet></item></reservationSet></DescribeInstancesResponse>", instanceID, workloadcluster.MachineName))

	c.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		found, _ := c.paths.Load(strings.TrimSuffix(r.URL.Path, "/"))
		body, ok := found.([]byte)
		if !ok {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "21600")
		w.Header().Set("Content-Length", fmt.Sprint(len(body)))
		_, _ = w.Write(body)
	}))
	t.Cleanup(c.Close)
	return c
}

func (c *cloud) serve(path string, body []byte) { c.paths.Store(path, body) }

// environment keeps every program on the machine from AWS's own addresses.
func (c *cloud) environment() []string {
	return []string{"AWS_EC2_METADATA_SERVICE_ENDPOINT=" + c.URL, "AWS_ENDPOINT_URL_EC2=" + c.URL, "AWS_ENDPOINT_URL_S3=" + c.URL}
}
