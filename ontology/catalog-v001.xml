<?xml version="1.0" encoding="UTF-8" standalone="no"?>
<catalog prefer="public" xmlns="urn:oasis:names:tc:entity:xmlns:xml:catalog">
    <uri name="https://w3id.org/kgseg/corine" uri="corine.ttl"/>
    <uri name="https://w3id.org/kgseg/geosparql" uri="geosparql.ttl"/>
    <uri name="https://w3id.org/kgseg/naturalness" uri="naturalness.ttl"/>
    <uri name="https://w3id.org/kgseg/ontocity" uri="ontocity.ttl"/>
    <uri name="https://w3id.org/kgseg/results" uri="results.ttl"/>
    <uri name="https://w3id.org/kgseg/sites/corine" uri="sites/corine.ttl"/>
    <uri name="https://w3id.org/kgseg/sites/stockholm" uri="sites/stockholm.ttl"/>
    <uri name="https://w3id.org/kgseg/sites/urban" uri="sites/urban.ttl"/>
</catalog>
