package integration

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"database/sql"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chnative/chnative"
)

// An identity is a certificate and its key, in memory and as PEM files.
type identity struct {
	tls.Certificate
	certFile, keyFile string
}

// newIdentity makes a CA if issuer is nil.
func newIdentity(t *testing.T, name string, issuer *identity) *identity {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: issuer == nil, BasicConstraintsValid: true,
	}
	parent := template
	signer := any(key)
	if issuer != nil {
		parent = issuer.Leaf
		signer = issuer.PrivateKey
	}
	id := &identity{certFile: filepath.Join(t.TempDir(), "cert.pem"), keyFile: filepath.Join(t.TempDir(), "key.pem")}
	certificate := must(x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer))
	check(t, os.WriteFile(id.certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))
	check(t, os.WriteFile(id.keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}), 0o600))
	id.Certificate = must(tls.LoadX509KeyPair(id.certFile, id.keyFile))
	return id
}

// terminate puts TLS in front of the server, and returns its port.
func terminate(e *env, config *tls.Config) string {
	listener := must(tls.Listen("tcp", "127.0.0.1:0", config))
	e.Cleanup(func() { check(e, listener.Close()) })
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = errors.Join(to.Close(), from.Close())
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server := must(net.Dial("tcp", e.config.Hosts[0]))
			go pipe(client, server)
			go pipe(server, client)
		}
	}()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port
}

func TestTLS(t *testing.T) {
	e := newEnv(t)
	ca := newIdentity(t, "ca", nil)
	otherCA := newIdentity(t, "other", nil)
	server := newIdentity(t, "localhost", ca)
	client := newIdentity(t, "client", ca)
	trusted := x509.NewCertPool()
	trusted.AddCert(ca.Leaf)
	open := terminate(e, &tls.Config{Certificates: []tls.Certificate{server.Certificate}})
	mutual := terminate(e, &tls.Config{Certificates: []tls.Certificate{server.Certificate}, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert})

	trust := "?tls_ca_file=" + ca.certFile
	prove := "&tls_cert_file=" + client.certFile + "&tls_key_file=" + client.keyFile
	for address, want := range map[string]string{
		"localhost:" + open + trust:                                "",
		"127.0.0.1:" + open + trust + "&tls_server_name=localhost": "",
		"127.0.0.1:" + open + "?secure&skip_verify":                "",
		"localhost:" + mutual + trust + prove:                      "",
		"127.0.0.1:" + open + trust:                                "cannot validate certificate",
		"localhost:" + open + trust + "&tls_server_name=wrong":     "not wrong",
		"localhost:" + open + trust + "&sslmode=require":           "",
		"localhost:" + open + "?ssl=true":                          "unknown authority",
		"localhost:" + open + "?secure=true":                       "unknown authority",
		"localhost:" + open + "?tls_ca_file=" + otherCA.certFile:   "unknown authority",
		"localhost:" + mutual + trust:                              "certificate required",
		"localhost:" + open + "?secure=false":                      "secure=true",
	} {
		db := must(sql.Open("clickhouse-native", "clickhouse://"+address))
		c, err := chnative.Open(e.ctx, "clickhouse://"+address)
		if want == "" {
			check(t, errors.Join(err, db.Ping()))
			c.Close()
		} else {
			fails(t, err, want)
			fails(t, db.Ping(), want)
		}
		check(t, db.Close())
	}
	fails(t, errorOf(sql.Open("clickhouse-native", "clickhouse://localhost?tls_ca_file="+server.keyFile)), "no PEM certificate")

	r := newRelay(t, "127.0.0.1:"+mutual)
	secure := e.with(t, func(c *chnative.Config) {
		c.Hosts = []string{r.address()}
		c.TLS = &tls.Config{ServerName: "localhost", RootCAs: trusted, Certificates: []tls.Certificate{client.Certificate}}
	})
	roundTrip(secure)
	equal(t, r.accepted.Load(), 2) // the liveness check does not disturb TLS
}
