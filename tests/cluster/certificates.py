import subprocess


def write_certificate(folder):
    """One for 127.0.0.1, that signs itself, and its key."""
    certificate, key = folder / "tls.crt", folder / "tls.key"
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2", "-subj", "/CN=test"]
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run(["openssl", *request, *files], check=True, capture_output=True)
    return certificate, key
