package workloadcluster

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"path"
	"strings"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

// These are the keys in awssim.Credentials, and their owner.
const (
	accessKey, secretKey = "SIMULATED", "simulated"
	providerARN          = "arn:aws:iam::" + awssim.DefaultAccount + ":user/" + accessKey
)

// The keys of one real machine, and the only Node that it may register. EKS asks EC2 for that name, and here it is the session's.
const (
	MachineAccessKey = "MACHINE"
	MachineSecretKey = secretKey
	MachineName      = "ip-10-0-0-10." + awssim.DefaultRegion + ".compute.internal"
)

var identities = map[string]map[string]string{
	accessKey: {"Account": awssim.DefaultAccount, "Arn": providerARN, "UserId": accessKey},
	MachineAccessKey: {
		"Account": awssim.DefaultAccount, "UserId": "AROA:" + MachineName,
		"Arn": "arn:aws:sts::" + awssim.DefaultAccount + ":assumed-role/" + path.Base(awssim.DefaultNodeRole) + "/" + MachineName,
	},
}

// serveSTS answers the authenticator. The simulator's STS will not do: it checks no
// signature, and only the signature ties a token to one cluster.
func serveSTS(ctx context.Context, s secrets) (*http.Server, error) {
	pair, err := tls.X509KeyPair(s.certificate, s.key)
	if err != nil {
		return nil, err
	}
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:443")
	if err != nil {
		return nil, err
	}
	server := &http.Server{Handler: http.HandlerFunc(getCallerIdentity)}
	go func() { _ = server.Serve(tls.NewListener(l, &tls.Config{Certificates: []tls.Certificate{pair}})) }()
	return server, nil
}

func getCallerIdentity(w http.ResponseWriter, r *http.Request) {
	identity := identities[signer(r)]
	if identity == nil {
		http.Error(w, "SignatureDoesNotMatch", http.StatusForbidden)
		return
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"GetCallerIdentityResponse": map[string]any{"GetCallerIdentityResult": identity}})
}

// signer returns the access key of a presigned request, if its Signature Version 4 is right.
func signer(r *http.Request) string {
	query := r.URL.Query()
	signature, names := query.Get("X-Amz-Signature"), query.Get("X-Amz-SignedHeaders")
	query.Del("X-Amz-Signature")
	id, scope, _ := strings.Cut(query.Get("X-Amz-Credential"), "/")
	if !strings.HasSuffix(scope, "/"+awssim.DefaultRegion+"/sts/aws4_request") {
		return ""
	}

	header := r.Header.Clone()
	header.Set("Host", r.Host)
	var headers strings.Builder
	for name := range strings.SplitSeq(names, ";") {
		fmt.Fprintf(&headers, "%s:%s\n", name, header.Get(name))
	}
	request := strings.Join([]string{r.Method, r.URL.Path, strings.ReplaceAll(query.Encode(), "+", "%20"), headers.String(), names, digest("")}, "\n")

	// Each part of the scope derives a key from the last, and the final key signs.
	mac := []byte("AWS4" + secretKey)
	for _, text := range append(strings.Split(scope, "/"), strings.Join([]string{"AWS4-HMAC-SHA256", query.Get("X-Amz-Date"), scope, digest(request)}, "\n")) {
		h := hmac.New(sha256.New, mac)
		h.Write([]byte(text))
		mac = h.Sum(nil)
	}
	if hex.EncodeToString(mac) != signature {
		return ""
	}
	return id
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
