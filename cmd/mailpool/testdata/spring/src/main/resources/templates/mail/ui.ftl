<#macro page><html><body><#nested><p>${shop}</p></body></html></#macro>
